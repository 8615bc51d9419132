// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/recorder.h"

#include <malloc.h>
#include <sys/resource.h>

#include "daemon/jit/jit.h"
#include "daemon/pipeline/lanes.h"

/* The longest that a record waits in its ring. */
#define DRAIN_INTERVAL (250 * NS_PER_MS)
/*
 * A JIT's code is dated by the drains around it, so they come faster while there is any.
 */
#define HURRIED_DRAIN_INTERVAL (25 * NS_PER_MS)
/* In a storm of forks and execs, the side band wakes us no more often than this. */
#define SIDE_BAND_PAUSE (3 * NS_PER_MS)
#define PROGRESS_INTERVAL (250 * NS_PER_MS)
#define LONGEST_CPU_TIMES_INTERVAL (10 * NS_PER_S)

struct recorder {
	const struct record_options *options;
	struct record_status *status;
	record_progress_fn *progress;
	struct event_catalog catalog;
	struct finder finder;
	struct scope_options scope;

	struct run_loop loop;
	struct source_request request;
	struct source *source;
	struct store_writer *store;
	struct lanes *lanes;
	struct jit *jit; /* or NULL */
	struct sink *sink;
	poll_list polled;
	int64_t side_band_resumes;
	struct record_status before;	  /* of the earlier repeats */
	struct cpu_times first_cpu_times; /* or zeros, unless the whole machine is recorded */
	int64_t next_cpu_times;
};

static void update_status(struct recorder *r, int64_t now)
{
	r->status->stats = lanes_stats(r->lanes);
	pipeline_stats_add(&r->status->stats, &r->before.stats);
	r->status->elapsed = r->before.elapsed + MAX(now - r->loop.begin, 0);
	r->status->size = store_size(r->store);
}

static struct error *enable(struct recorder *r)
{
	const struct scope *scope = &r->loop.scope;
	const struct origin *origin = &r->source->origin;

	if (origin->kind == ORIGIN_LIVE && !origin->under_xen && scope->kind == SCOPE_SYSTEM &&
	    scope->all_cpus && scope->cgroup_fd < 0)
		r->first_cpu_times = procfs_cpu_times((struct cpu_times){});
	return r->source->type->enable(r->source);
}

/* Reading them is slow on a large machine, and matters less as the run goes on. */
static void update_cpu_times(struct recorder *r, int64_t now)
{
	if (!r->first_cpu_times.total)
		return;
	lanes_set_cpu_times(r->lanes, procfs_cpu_times(r->first_cpu_times));
	r->next_cpu_times = now + MIN((now - r->loop.begin) / 2, LONGEST_CPU_TIMES_INTERVAL);
}

/* The whole system's arguments would include the secrets of other users. */
static bool stores_arguments(const struct recorder *r)
{
	return r->options->arguments ||
	       (!r->options->no_arguments && r->loop.scope.kind != SCOPE_SYSTEM);
}

static bool is_new_file(const struct recorder *r)
{
	return !r->options->store && !r->before.runs;
}

/* Everything that can fail for a reason of the user's comes before the command runs. */
static struct error *prepare(struct recorder *r, const char *const *command)
{
	const struct record_options *options = r->options;
	struct source_request *request = &r->request;

	TRY(record_options_to_request(options, request));
	r->scope = options->scope;
	r->scope.all |= (request->type->capabilities & SOURCE_WHOLE_SYSTEM) &&
			!scope_options_name_tasks(&r->scope);
	TRY(run_loop_check_repeat(&r->scope, command, options->repeat));
	TRY(run_loop_init(&r->loop, &r->scope, command));
	if (options->jit && r->loop.scope.kind == SCOPE_SYSTEM && !*command)
		return error_remedy(
			error_usage("--jit needs a command to start, or a JVM to ask with -p"),
			"Give the program after --, or a running JVM with -p PID. Maps that programs write anyway are read without --jit.");
	TRY(event_catalog_init(&r->catalog, NULL));
	TRY(finder_init(&r->finder, &options->symbols, ELF_ACCESS_READ));
	r->finder.fills_cache = !options->no_cache;
	r->status->source = request->type->name;
	request->scope = &r->loop.scope;
	request->catalog = &r->catalog;
	request->notes = &r->status->notes;
	TRY(is_new_file(r) ? create_recording(r->status->output, &r->store) :
			     store_connect(r->store));
	/*
	 * A batch is allocated and freed every second. Keep its pages, rather than fault them in
	 * again.
	 */
	mallopt(M_MMAP_THRESHOLD, 2 * MIB);
	mallopt(M_TRIM_THRESHOLD, 16 * MIB);
	TRY(source_open(request, &r->finder, &r->source));
	mallopt(M_ARENA_MAX, 1 + (int)r->source->groups.lists.len);
	/* Python is then told to describe its own frames, so there is no call to say that they are
	 * missing. */
	if (options->jit && !r->source->has_capture)
		r->source->origin.python = NULL;
	TRY(lanes_create(&(struct pipeline_options){ &r->source->origin, &r->finder, request->notes,
						     options->source.read_guest_memory,
						     options->outlasts_store, stores_arguments(r),
						     .saved_notes = r->before.notes.lines.len },
			 &r->source->groups, &r->lanes));
	if (options->jit)
		TRY(jit_create(&(struct jit_options){ &r->loop, command,
						      r->source->origin.wall_offset,
						      request->call_graph != CALL_GRAPH_NONE,
						      r->source->has_capture, request->notes },
			       &r->jit));
	r->sink = r->jit ? jit_sink(r->jit, lanes_sink(r->lanes)) : lanes_sink(r->lanes);
	request->type->describe(r->source, r->sink);
	lanes_prepare(r->lanes);
	return NULL;
}

static struct error *start(struct recorder *r)
{
	const struct source *source = r->source;
	struct run_info run = live_run_info(source->type->name,
					    source->description ?: r->loop.scope.description,
					    source->arch, source->origin.wall_offset);
	int64_t now = run.start_clock;

	run.repeated = r->options->repeat;
	begin_run_of_events(r->store, &run, &r->request.events);
	TRY(store_commit(r->store, run.start_time));
	if (is_new_file(r))
		TRY(store_prepare_to_publish(r->store));
	if (!r->request.starts_late)
		TRY(enable(r));
	TRY(run_loop_start(&r->loop));
	/* Only now that the command is known to run may an earlier recording make way. */
	if (is_new_file(r))
		TRY(store_publish(r->store));
	return lanes_start(r->lanes, r->store, now);
}

static bool any_is_ready(const poll_list *fds, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		if (fds->items[i].revents)
			return true;
	}
	return false;
}

static int64_t next_drain(const struct recorder *r, int64_t last_drain)
{
	int64_t interval = lanes_are_hurried(r->lanes, last_drain) ? HURRIED_DRAIN_INTERVAL :
								     DRAIN_INTERVAL;
	int64_t deadline = last_drain < r->side_band_resumes ? r->side_band_resumes :
							       last_drain + interval;

	return MIN(deadline, r->source->next_drain ?: deadline);
}

/*
 * The loader's results are taken in meanwhile. They cause no drain, which could ask for more at
 * once.
 */
static void wait_for_records(struct recorder *r)
{
	const struct source *source = r->source;
	poll_list *fds = &r->polled;
	int64_t now = monotonic_now();

	fds->len = 0;
	lanes_add_fds(r->lanes, fds);
	size_t first_ring = fds->len;

	vec_for_each(fd, &source->sample_fds)
		vec_push(fds, *fd);
	for (size_t i = 0; now >= r->side_band_resumes && i < source->side_fds.len; i++)
		vec_push(fds, source->side_fds.items[i]);
	for (;;) {
		int64_t deadline = next_drain(r, now);

		run_loop_wait(&r->loop, fds, deadline);
		if (!any_is_ready(fds, 0, first_ring) || any_is_ready(fds, first_ring, fds->len) ||
		    r->loop.over || monotonic_now() >= deadline)
			break;
		lanes_take_loaded(r->lanes, fds->items);
	}
	if (any_is_ready(fds, first_ring + source->sample_fds.len, fds->len))
		r->side_band_resumes = monotonic_now() + SIDE_BAND_PAUSE;
}

static struct error *sample(struct recorder *r)
{
	int64_t next_progress = 0;
	bool enabled = !r->request.starts_late;

	while (!r->loop.over && !r->source->exhausted && !lanes_failed(r->lanes)) {
		int64_t now = r->source->type->drain(r->source, r->sink);

		lanes_advance(r->lanes, now);
		TRY(take(r->source->err));
		if (!enabled && now >= r->loop.begin) {
			TRY(enable(r));
			enabled = true;
		}
		if (now >= next_progress) {
			if (now >= r->next_cpu_times)
				update_cpu_times(r, now);
			update_status(r, now);
			r->progress(r->status, r->options);
			next_progress = now + PROGRESS_INTERVAL;
		}
		if (!r->source->exhausted)
			wait_for_records(r);
	}
	return NULL;
}

/* Takes @err, which is why sampling ended early, if it did. What was collected stays. */
static struct error *finish(struct recorder *r, struct error *err)
{
	if (!err) {
		int64_t before = monotonic_now();

		update_cpu_times(r, before);
		r->source->type->finish(r->source, r->sink);
		lanes_advance(r->lanes, before);
	}
	_cleanup_error_ struct error *failure = error_first(err, take(r->source->err));
	int64_t now = MAX(monotonic_now(), r->source->last_time);

	if (r->jit)
		jit_finish(r->jit);
	err = lanes_finish(r->lanes, now);
	update_status(r, now);
	TRY(err);
	if (failure)
		store_add_note(r->store, failure->cause);
	else if (!r->options->repeat || run_loop_is_whole(&r->loop))
		store_end_run(r->store);
	TRY(store_commit(r->store, now + r->source->origin.wall_offset));
	update_status(r, now);
	if (failure)
		note_summary(r->status);
	return take(failure);
}

/* Records one run into *@store, which it creates if that is NULL. */
static struct error *record_run(const struct record_options *options, const char *const *command,
				record_progress_fn *progress, struct record_status *status,
				struct store_writer **store, bool *again_ret)
{
	struct recorder r = { .loop = RUN_LOOP_UNUSED,
			      .options = options,
			      .status = status,
			      .progress = progress,
			      .store = *store,
			      .before = *status };
	int priority = getpriority(PRIO_PROCESS, 0);
	struct error *err = prepare(&r, command) ?: start(&r);

	if (!err) {
		status->runs++;
		err = finish(&r, sample(&r));
	} else if (!status->runs) {
		/* They describe a recording that is not going to be. */
		notes_deinit(&status->notes);
	}
	lanes_destroy(r.lanes);
	if (r.source)
		r.source->type->close(r.source);
	*store = r.store;
	if (r.store)
		store_disconnect(r.store);
	status->command_ended = *command && r.loop.over && !r.loop.timed_out && !r.loop.stop_signal;
	if (r.loop.options && r.loop.command.link < 0)
		status->exit_status = run_loop_finish(&r.loop, &status->notes);
	jit_destroy(r.jit);
	*again_ret = !err &&
		     run_loop_repeats(&r.loop, status->runs, options->repeat, &status->notes);
	/* The next run's command must not inherit the sampling thread's priority. */
	setpriority(PRIO_PROCESS, 0, priority);
	run_loop_deinit(&r.loop);
	finder_deinit(&r.finder);
	vec_deinit(&r.polled);
	event_list_deinit(&r.request.events);
	return err;
}

struct error *record(const struct record_options *options, const char *const *command,
		     record_progress_fn *progress, struct record_status *status)
{
	struct store_writer *store = options->store;
	struct error *err = NULL;

	*status = (struct record_status){ .output = options->output ?: DEFAULT_RECORDING };
	for (bool again = true; again;)
		err = record_run(options, command, progress, status, &store, &again);
	if (!options->store)
		store_writer_destroy(store);
	return err;
}
