// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/side_band.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/os/file.h"
#include "base/os/sysfs.h"

#define MAX_ATTACH_ROUNDS 16

/* Turns a feature on, unless this kernel lacks it. */
#define try_feature(attr, feature)                       \
	do {                                             \
		(attr)->feature = 1;                     \
		(attr)->feature = perf_accepts(*(attr)); \
	} while (0)

static void look_ahead(const struct side_band *side, uint32_t type, struct sink *sink)
{
	vec_for_each(ring, &side->rings) {
		if (*ring)
			perf_ring_look_ahead(*ring, type, sink);
	}
}

struct error *side_band_init(struct side_band *side, const struct scope *scope, uint64_t ring_size)
{
	struct perf_event_attr *attr = &side->attr;

	*side = (struct side_band){ .scope = scope, .attr = perf_dummy_attr() };
	attr->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->sample_id_all = attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task =
		1;
	try_feature(attr, cgroup);
	/* A task's events would see BPF programs come, but not go. */
	if (scope->kind == SCOPE_SYSTEM) {
		try_feature(attr, ksymbol);
		side->uevents_fd = open("/sys/kernel/uevent_seqnum", O_RDONLY | O_CLOEXEC);
		read_at(side->uevents_fd, side->uevents, sizeof(side->uevents) - 1, 0);
	}
	attr->read_format = PERF_COUNTER_FORMAT;
	perf_attr_for_scope(attr, scope, false);
	/* With -t too, as any thread can change what is mapped. */
	attr->inherit = scope->kind != SCOPE_SYSTEM;
	side->decoder.losses_are_maps = true;
	perf_decoder_add_layout(&side->decoder, attr, UNKNOWN);
	/* Wake at once: a file is best opened while its process lives. */
	return perf_rings_init(&side->rings, &scope->present, ring_size, 1, &side->decoder);
}

void side_band_deinit(struct side_band *side)
{
	if (side->uevents_fd > 0)
		close(take_fd(side->uevents_fd));
	perf_counters_deinit(&side->counters);
	perf_rings_deinit(&side->rings);
	perf_decoder_deinit(&side->decoder);
}

static struct error *attach_on(struct side_band *side, int32_t tid, int cpu)
{
	const struct perf_counter *counter =
		perf_counters_open(&side->counters, &side->attr, tid, cpu);

	if (!counter)
		return perf_open_error(NULL, side->scope);
	TRY(perf_counter_redirect(counter, side->rings.items[cpu], &side->decoder, 0));
	if (!side->attr.enable_on_exec)
		ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
	return NULL;
}

int side_band_clock(const struct side_band *side, int32_t tid, int cpu)
{
	for (size_t i = side->counters.len; i-- > 0 && side->counters.items[i].tid == tid;) {
		if (side->counters.items[i].cpu == cpu)
			return side->counters.items[i].fd;
	}
	return -1;
}

/* A thread's events can be opened on a CPU that is offline, and outlast its going down. */
static struct error *attach_thread(struct side_band *side, int32_t tid, attach_fn *also, void *data)
{
	for_each_cpu(cpu, tid < 0 ? &side->scope->online : &side->scope->present)
		TRY(attach_on(side, tid, cpu));
	return also && scope_includes_thread(side->scope, tid) ? also(tid, data) : NULL;
}

/*
 * The threads that have our events, because we attached to them or because they inherited the
 * events.
 */
struct covered {
	struct sink sink;
	HASH_TABLE(struct {
		int32_t key;
		int64_t attached_at;
	})
	tids;
	bool raced;
};

static void note_fork(struct sink *sink, const struct record *record)
{
	struct covered *covered = container_of(sink, struct covered, sink);

	covered->raced |= record->time <
			  hash_get(&covered->tids, record->task->parent_tid)->attached_at;
	hash_get(&covered->tids, record->task->tid);
}

static struct error *attach_new_threads(struct side_band *side, struct covered *covered,
					attach_fn *also, void *data, bool *found_ret)
{
	_cleanup_vec_ pid_list tids = {};

	vec_for_each(pid, &side->scope->pids)
		procfs_list_threads(*pid, &tids);
	look_ahead(side, PERF_RECORD_FORK, &covered->sink);
	*found_ret = false;
	vec_for_each(tid, &tids) {
		if (hash_find(&covered->tids, *tid))
			continue;
		*found_ret = true;
		struct error *err = attach_thread(side, *tid, also, data);

		hash_get(&covered->tids, *tid)->attached_at = monotonic_now();

		if (err && err->errnum != ESRCH && !(side->scope->by_user && err->errnum == EACCES))
			return err;
		side->refused += err && err->errnum == EACCES;
		error_destroy(err);
	}
	return NULL;
}

struct error *side_band_attach(struct side_band *side, attach_fn *also, void *data)
{
	const struct scope *scope = side->scope;
	struct covered covered = { .sink.push = note_fork };
	struct error *err = NULL;
	bool found = true;

	if (scope->kind != SCOPE_PROCESSES)
		return attach_thread(side, scope->kind == SCOPE_SYSTEM ? -1 : scope->pids.items[0],
				     also, data);
	/* A thread that we have not reached yet may start another. */
	for (int round = 0; !err && found && round < MAX_ATTACH_ROUNDS; round++)
		err = attach_new_threads(side, &covered, also, data, &found);
	side->attach_raced = covered.raced;
	hash_deinit(&covered.tids);
	return err;
}

static void emit_processes(const struct side_band *side, struct sink *sink)
{
	_cleanup_vec_ pid_list pids = {};

	vec_for_each(pid, &side->scope->pids)
		vec_push(&pids, *pid);
	if (side->scope->kind == SCOPE_SYSTEM)
		procfs_list_processes(&pids);
	else
		procfs_add_descendants(&pids);
	vec_for_each(pid, &pids)
		procfs_emit_process(*pid, sink);
	procfs_emit_cgroups(sink);
}

void side_band_describe(struct side_band *side, struct sink *sink)
{
	if (side->scope->kind == SCOPE_COMMAND)
		procfs_emit_cgroups(sink);
	else
		emit_processes(side, sink);
}

static void report_lost_maps(struct side_band *side, int cpu, struct sink *sink)
{
	int64_t now = monotonic_now();
	struct loss loss = { LOSS_MAPS, UNKNOWN, cpu, 1, 0, now, now };

	if (!side->maps_are_lost)
		emit(sink, RECORD_LOSS, now, .loss = &loss);
	side->maps_are_lost = true;
}

/*
 * The kernel reports a loss only with the next record that fits. By then samples would have been
 * named from stale mappings. So we treat a nearly full ring as if it had dropped a record.
 */
static bool check_for_loss(struct side_band *side, struct sink *sink)
{
	bool lost = false;

	vec_for_each(entry, &side->rings) {
		struct perf_ring *ring = *entry;

		if (!ring || !(ring->was_full || perf_ring_is_full(ring)))
			continue;
		report_lost_maps(side, ring->cpu, sink);
		ring->was_full = false;
		lost = true;
	}
	return lost;
}

static bool is_watched(struct side_band *side, int cpu)
{
	vec_for_each(counter, &side->counters) {
		if (counter->cpu != cpu)
			continue;
		if (perf_counter_is_alive(counter))
			return true;
		close(counter->fd);
		*counter = side->counters.items[--side->counters.len];
		break;
	}
	return false;
}

/* Hotplug increments the count of uevents, which is cheap to read. */
static void follow_cpus(struct side_band *side, struct sink *sink)
{
	char uevents[sizeof(side->uevents)] = "";
	struct cpu_set online;

	if (side->uevents_fd <= 0 ||
	    pread(side->uevents_fd, uevents, sizeof(uevents) - 1, 0) <= 0 ||
	    streq(uevents, side->uevents))
		return;
	memcpy(side->uevents, uevents, sizeof(uevents));
	_cleanup_free_ char *list = read_small_file("/sys/devices/system/cpu/online");

	if (!list || !parse_cpu_set(list, &online))
		return;
	for_each_cpu(cpu, &online) {
		if (!cpu_set_has(&side->scope->present, cpu) || is_watched(side, cpu))
			continue;
		report_lost_maps(side, cpu, sink);
		if (!failed(attach_on(side, -1, cpu)) && side->cpu_came_up)
			side->cpu_came_up(side, cpu);
	}
}

static int64_t merge(struct side_band *side, stream_list *streams, int64_t now, struct sink *sink)
{
	struct group_reader *reader = side->groups ? side->groups->reader : NULL;

	return reader ? reader->drain(reader, streams, now, sink) :
			streams_drain(streams, now, sink);
}

int64_t side_band_drain(struct side_band *side, stream_list *streams, struct sink *sink)
{
	follow_cpus(side, sink);
	/* The clock first, so that the check covers all that the merge will reach. */
	int64_t now = monotonic_now();

	check_for_loss(side, sink);
	merge(side, streams, now, sink);
	check_for_loss(side, sink);
	if (!side->maps_are_lost)
		return now;
	/*
	 * A lost record may have superseded those still in the rings, so drain them before the
	 * rescan.
	 */
	now = merge(side, streams, monotonic_now(), sink);
	if (!check_for_loss(side, sink)) {
		emit(sink, RECORD_RESCAN_BEGIN, now, NULL);
		emit_processes(side, sink);
		emit(sink, RECORD_RESCAN_END, monotonic_now(), NULL);
		side->maps_are_lost = false;
	}
	return now;
}
