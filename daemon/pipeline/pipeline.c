// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/pipeline.h"

#include "daemon/guests/guests.h"
#include "daemon/machine/mapped_files.h"
#include "daemon/pipeline/segment_builder.h"
#include "daemon/stacks/stack_builder.h"
#include "daemon/system/procfs.h"

#define COMMIT_INTERVAL NS_PER_S
#define HURRY_TIME (2 * NS_PER_S)
#define MAX_BATCH_SAMPLES (CHUNK_MAX_SAMPLES / 4)
#define MAX_BATCH_NODES (1 << 20)
#define SPARE_CGROUPS 1000

struct cgroup {
	uint64_t key;
	char *path;
};

struct batch_loss {
	struct {
		int32_t kind, event, cpu;
	} key;
	uint32_t position; /* in the batch, plus one */
};

/* Saves two lookups for a thread that was sampled a moment ago. */
struct recent_context {
	uint64_t epoch, cgroup;
	int32_t pid, tid;
	enum mode mode;
	uint32_t id;
	struct process *process;
};

struct pipeline {
	struct sink sink;
	const struct origin *origin;
	const struct finder *finder;
	struct notes *notes;
	size_t saved_notes;
	bool noted_privileged;
	struct tasks tasks;
	HASH_TABLE(struct cgroup) cgroups;
	size_t cgroups_after_trim;
	struct mapped_files files;
	size_t files_after_trim;
	struct locator locator;
	struct guests guests;
	struct segment_builder segment;
	HASH_TABLE(struct batch_loss) losses;
	struct recent_context recent[128];
	uint64_t epoch; /* moves on whenever a task or the segment may have changed */
	int64_t next_commit;
	struct pipeline_stats stats;
	struct writer_progress progress;
	bool outlasts_store;
	struct error *err;
};

static void trim_files(struct pipeline *p)
{
	mapped_files_trim(&p->files);
	p->files_after_trim = p->files.known.len;
}

/* The kernel tells of new cgroups, but not of those that go. */
static void trim_cgroups(struct pipeline *p)
{
	_cleanup_free_ char *root = procfs_cgroup_root();

	for (size_t i = p->cgroups.len; root && i--;) {
		struct cgroup *cgroup = &p->cgroups.items[i];
		_cleanup_free_ char *path = xasprintf("%s%s", root, cgroup->path);
		struct stat st;

		if (stat(path, &st) < 0 || st.st_ino != cgroup->key) {
			free(cgroup->path);
			hash_remove(&p->cgroups, cgroup);
		}
	}
	p->cgroups_after_trim = p->cgroups.len;
}

static void flush(struct pipeline *p, int64_t time, bool last)
{
	bool seal = last || segment_builder_is_full(&p->segment) ||
		    atomic_exchange(&p->progress.wants_seal, false);

	while (p->saved_notes < p->notes->lines.len)
		vec_push(&p->segment.batch->notes,
			 xstrdup(p->notes->lines.items[p->saved_notes++]));
	segment_builder_flush(&p->segment, time + p->origin->wall_offset, seal);
	hash_deinit(&p->losses);
	tasks_reap(&p->tasks, time);
	p->epoch++;
	/* A file that is held open keeps its disk space, and its file system mounted. */
	if (p->origin->live)
		trim_files(p);
	if (p->origin->live && p->cgroups.len > 2 * p->cgroups_after_trim + SPARE_CGROUPS)
		trim_cgroups(p);
	p->next_commit = time + COMMIT_INTERVAL;
}

static void describe_context(struct pipeline *p, uint64_t cgroup_id, const struct thread *thread,
			     const struct charge *charge)
{
	struct batch *batch = p->segment.batch;
	struct string_pool *strings = &batch->added.strings;
	const struct process *process = thread->process;
	const struct cgroup *cgroup = hash_find(&p->cgroups, cgroup_id);
	struct context_owner owner = {
		.domain = charge->guest ? charge->guest->info :
					  (struct domain_info){ "host", DOMAIN_HOST,
								p->origin->under_xen ? 0 : UNKNOWN,
								0, NULL },
		.pid = process->pid,
		.generation = process->generation,
		.name = string_pool_intern(strings, *process->name ? process->name : NULL),
	};

	owner.domain.name = string_pool_intern(strings, owner.domain.name);
	owner.domain.uuid = string_pool_intern(strings, owner.domain.uuid);
	vec_push(&batch->owners, owner);
	struct context context = {
		.tid = thread->key,
		.vcpu = charge->vcpu,
		.mode = charge->mode,
		.thread = string_pool_intern(strings, *thread->name ? thread->name : NULL),
		.cgroup = string_pool_intern(strings, cgroup ? cgroup->path : NULL),
	};

	vec_push(&batch->added.contexts, context);
}

static struct thread *thread_of(struct pipeline *p, const struct sample_record *sample)
{
	/* In user mode pid 0 is not the idle task, but something outside our pid namespace. */
	if (sample->pid < 0 || sample->tid < 0 || sample->guest ||
	    (sample->pid == 0 && sample->mode == MODE_USER))
		return tasks_thread(&p->tasks, UNKNOWN, UNKNOWN);
	return tasks_thread(&p->tasks, sample->pid, sample->tid);
}

static uint32_t context_id(struct pipeline *p, const struct sample_record *sample,
			   const struct thread *thread, const struct charge *charge)
{
	struct context_key key = { sample->cgroup,
				   thread->serial,
				   thread->process->name_version,
				   charge->mode,
				   charge->vcpu,
				   charge->guest ? charge->guest->serial : 0,
				   charge->guest ? charge->guest->info.generation : 0 };
	bool is_new;
	uint32_t id = segment_builder_context(&p->segment, &key, &is_new);

	if (is_new)
		describe_context(p, sample->cgroup, thread, charge);
	return id;
}

static const struct recent_context *context_of(struct pipeline *p,
					       const struct sample_record *sample, int64_t time)
{
	struct recent_context *recent =
		&p->recent[(2 * (uint32_t)sample->tid + (sample->mode == MODE_USER)) %
			   ARRAY_SIZE(p->recent)];

	if (recent->epoch == p->epoch && recent->tid == sample->tid && recent->pid == sample->pid &&
	    recent->cgroup == sample->cgroup && recent->mode == sample->mode)
		return recent;
	uint32_t serial = p->tasks.last_serial;
	struct thread *thread = thread_of(p, sample);
	struct charge charge = guests_charge_thread(&p->guests, thread, sample->mode, time);

	p->epoch += serial != p->tasks.last_serial;
	*recent = (struct recent_context){ p->epoch,	   sample->cgroup,
					   sample->pid,	   sample->tid,
					   sample->mode,   context_id(p, sample, thread, &charge),
					   thread->process };
	return recent;
}

_inline_ void add_own_sample(struct pipeline *p, const struct sample_record *sample, int64_t time,
			     struct sample *stored)
{
	const struct recent_context *context = context_of(p, sample, time);
	bool whole = locator_locate(&p->locator, context->process, sample, time);

	stored->context = context->id;
	segment_builder_set_stack(&p->segment, p->locator.places, p->locator.depth, !whole);
}

static void add_foreign_sample(struct pipeline *p, const struct sample_record *sample, int64_t time,
			       struct sample *stored)
{
	struct charge charge;
	struct place place = { .image = guests_locate(&p->guests, sample, time, &charge),
			       .address = sample->address };

	/* This may have told of a new guest or vCPU, which the host's samples are charged to as
	 * well. */
	p->epoch++;
	if (!place.image && !sample->has_vcpu) {
		add_own_sample(p, sample, time, stored);
		return;
	}
	if (!place.image) {
		kernel_code_catch_up(&p->locator.kernel);
		place = kernel_code_place(&p->locator.kernel, sample->address, time);
	} else if (place.image->lender && !place.image->segment) {
		/* The samples that proved this kernel are stored, and a report will want their
		 * names. */
		vec_for_each(seen, &charge.guest->search.addresses)
			segment_builder_mention(&p->segment,
						&(struct place){ .image = place.image,
								 .address = seen->key });
	}
	stored->context = context_id(p, sample, thread_of(p, sample), &charge);
	segment_builder_set_stack(&p->segment, &place, 1,
				  sample->user.registers.size || sample->user_chain.size ||
					  sample->kernel_chain.size);
}

static void add_sample(struct pipeline *p, const struct sample_record *sample, int64_t time)
{
	if (time >= p->next_commit || p->segment.batch->samples.list.len >= MAX_BATCH_SAMPLES ||
	    p->segment.batch->added.nodes.len >= MAX_BATCH_NODES)
		flush(p, time, false);

	vec_reserve(&p->segment.batch->samples.list, 1);
	struct sample *stored =
		&p->segment.batch->samples.list.items[p->segment.batch->samples.list.len++];

	stored->time = time + p->origin->wall_offset;
	stored->weight = sample->weight;
	stored->event = sample->event;
	stored->cpu = sample->cpu;

	if (sample_is_foreign(sample))
		add_foreign_sample(p, sample, time, stored);
	else
		add_own_sample(p, sample, time, stored);
	samples_add_readings(&p->segment.batch->samples, sample->readings);
	p->stats.samples++;
}

static void add_task(struct pipeline *p, const struct task_record *task, int64_t time)
{
	tasks_apply(&p->tasks, task, time);
	p->epoch++;
	if (task->change != TASK_EXIT || task->pid <= 0 || p->noted_privileged ||
	    time < p->locator.maps_valid_from)
		return;
	const struct process *process = tasks_process(&p->tasks, task->pid);

	/*
	 * The kernel takes a task's events away as it execs such a program, and tells it as an
	 * exit.
	 */
	p->noted_privileged = process->in_exec && !process->mapped_at;
	if (p->noted_privileged)
		note(p->notes,
		     "%s was not followed, nor its children, as it is setuid, setgid or unreadable; -a sees such programs",
		     process->name);
}

static void add_map(struct pipeline *p, const struct map_record *map, int64_t time)
{
	if (map->pid <= 0)
		return;
	struct mapping mapping = { map->start, map->end, map->offset,
				   mapped_files_get(&p->files, map, time) };
	struct process *process = tasks_process(&p->tasks, map->pid);

	address_space_map(&process->space, mapping);
	process->mapped_at = MAX(process->mapped_at, time);
	if (!mapping.image)
		p->locator.last_jit_use = time;
	if (p->files.known.len > p->files_after_trim + p->segment.max_images)
		trim_files(p);
}

/* Throttling can come with every tick, so a batch has one row for each kind, event and CPU. */
static void add_loss(struct pipeline *p, struct loss loss)
{
	struct batch *batch = p->segment.batch;
	struct batch_loss *known = hash_get(&p->losses, { loss.kind, loss.event, loss.cpu });

	loss.first_time += p->origin->wall_offset;
	loss.last_time += p->origin->wall_offset;
	if (loss.kind == LOSS_MAPS)
		p->locator.maps_valid_from = INT64_MAX;
	*(loss.kind == LOSS_DROPPED ? &p->stats.dropped :
	  loss.kind == LOSS_MAPS    ? &p->stats.map_losses :
				      &p->stats.throttled) += loss.count;
	if (!known->position) {
		vec_push(&batch->losses, loss);
		known->position = batch->losses.len;
		return;
	}
	struct loss *row = &batch->losses.items[known->position - 1];

	row->count += loss.count;
	row->duration += loss.duration;
	row->last_time = MAX(row->last_time, loss.last_time);
}

static void add_count(struct pipeline *p, struct count count)
{
	count.first_time += p->origin->wall_offset;
	count.last_time += p->origin->wall_offset;
	vec_push(&p->segment.batch->counts, count);
}

static void add_cgroup(struct pipeline *p, const struct cgroup_record *record)
{
	struct cgroup *cgroup = hash_get(&p->cgroups, record->id);

	free(cgroup->path);
	cgroup->path = xstrdup(record->path);
}

/*
 * The source finds processes by their parents, which misses an orphan. And a thread's exit may be
 * among what was lost.
 */
static int64_t complete_rescan(struct pipeline *p)
{
	_cleanup_vec_ pid_list missed = {};

	vec_for_each(thread, &p->tasks.threads) {
		if (thread->key > 0 && !thread->exited && !procfs_is_running(thread->key))
			thread->exited = monotonic_now();
	}
	vec_for_each(entry, &p->tasks.processes) {
		if (entry->key > 0 && !entry->process->space.len)
			vec_push(&missed, entry->key);
	}
	vec_for_each(pid, &missed)
		procfs_emit_process(*pid, &p->sink);
	return monotonic_now();
}

static __attribute__((noinline)) void add_other(struct pipeline *p, const struct record *record)
{
	switch (record->type) {
	case RECORD_SAMPLE:
		break;
	case RECORD_MAP:
		add_map(p, record->map, record->time);
		break;
	case RECORD_TASK:
		add_task(p, record->task, record->time);
		break;
	case RECORD_KERNEL_CODE:
		p->err = error_first(p->err,
				     kernel_code_apply(&p->locator.kernel, record->kernel_code));
		break;
	case RECORD_CGROUP:
		add_cgroup(p, record->cgroup);
		break;
	case RECORD_DOMAIN:
		guests_apply(&p->guests, record->domain);
		p->epoch++;
		break;
	case RECORD_LOSS:
		add_loss(p, *record->loss);
		break;
	case RECORD_RESCAN_BEGIN:
		tasks_forget_maps(&p->tasks);
		kernel_code_forget(&p->locator.kernel);
		break;
	case RECORD_RESCAN_END:
		p->locator.maps_valid_from = p->origin->live ? complete_rescan(p) : record->time;
		break;
	case RECORD_COUNT:
		add_count(p, *record->count);
		break;
	}
}

/* A switch is an indirect jump, which a guest with Spectre mitigations pays dearly for. */
static void push(struct sink *sink, const struct record *record)
{
	struct pipeline *p = container_of(sink, struct pipeline, sink);

	if (record->type == RECORD_SAMPLE)
		add_sample(p, record->sample, record->time);
	else
		add_other(p, record);
}

struct error *pipeline_create(const struct origin *origin, const struct finder *finder,
			      struct notes *notes, struct pipeline **ret)
{
	_cleanup_(pipeline_destroyp) struct pipeline *p = new0(struct pipeline);

	p->sink.push = push;
	p->epoch = 1;
	p->origin = p->files.origin = origin;
	p->finder = p->files.finder = finder;
	p->notes = notes;
	segment_builder_init(&p->segment);
	TRY(locator_init(&p->locator, origin, finder, notes));
	TRY(guests_init(&p->guests, origin, finder, &p->tasks, notes));
	*ret = take(p);
	return NULL;
}

void pipeline_destroy(struct pipeline *p)
{
	if (!p)
		return;
	error_destroy(writer_stop(p->segment.writer));
	segment_builder_deinit(&p->segment);
	locator_deinit(&p->locator);
	guests_deinit(&p->guests);
	tasks_deinit(&p->tasks);
	mapped_files_deinit(&p->files);
	vec_for_each(cgroup, &p->cgroups)
		free(cgroup->path);
	hash_deinit(&p->cgroups);
	hash_deinit(&p->losses);
	error_destroy(p->err);
	free(p);
}

struct sink *pipeline_sink(struct pipeline *p)
{
	return &p->sink;
}

struct error *pipeline_start(struct pipeline *p, struct store_writer *store, int64_t time)
{
	p->next_commit = time + COMMIT_INTERVAL;
	p->guests.sampling = true;
	return writer_start(&(struct namer){ store, p->finder, p->origin->kernel_release },
			    &p->progress, &p->segment.writer);
}

void pipeline_advance(struct pipeline *p, int64_t time)
{
	guests_tend(&p->guests);
	if (time >= p->next_commit)
		flush(p, time, false);
}

bool pipeline_is_hurried(const struct pipeline *p, int64_t time)
{
	return time - MAX(p->locator.last_jit_use, p->locator.kernel.last_change) < HURRY_TIME;
}

void pipeline_outlast_store(struct pipeline *p)
{
	p->outlasts_store = true;
}

bool pipeline_failed(const struct pipeline *p)
{
	return p->err || (p->progress.failed && !p->outlasts_store);
}

struct error *pipeline_finish(struct pipeline *p, int64_t time)
{
	guests_finish(&p->guests);
	flush(p, time, true);
	return error_first(take(p->err), writer_stop(take(p->segment.writer)));
}

const struct pipeline_stats *pipeline_stats(struct pipeline *p)
{
	p->stats.cannot_store = p->progress.failed;
	p->stats.stored = p->progress.stored;
	p->stats.stored_until = p->progress.time - p->origin->wall_offset;
	return &p->stats;
}
