// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/lanes.h"

#include <sys/resource.h>

#include "daemon/pipeline/batch.h"
#include "daemon/run/team.h"
#include "daemon/stream/record_log.h"

struct lane {
	struct pipeline *pipeline;
	struct notes notes; /* the first lane uses the run's own */
	struct log_reader side_band;
	stream_list streams; /* that, and its group's */

	/* The results of tasks. */
	struct error *err;
	struct batch *batches;
};

struct lanes {
	struct sink sink;
	struct group_reader reader;
	struct pipeline_options options;
	struct team *team;
	VEC(struct lane) all;
	struct record_log log; /* what the lanes have yet to be given */
	int64_t next_commit;

	/* The arguments of the task in hand. */
	int64_t time;
	bool seal;
};

static struct pipeline *first(const struct lanes *l)
{
	return l->all.items[0].pipeline;
}

static struct pipeline *pipeline_of(void *lanes, unsigned int index)
{
	return ((struct lanes *)lanes)->all.items[index].pipeline;
}

static void run(struct lanes *l, team_fn *task)
{
	team_run(l->team, WHOLE_TEAM, task, l);
}

static struct error *take_errors(struct lanes *l)
{
	struct error *err = NULL;

	vec_for_each(lane, &l->all)
		err = error_first(err, take(lane->err));
	return err;
}

/* Counts and dropped samples concern no machine, and must be stored only once. */
static void push(struct sink *sink, const struct record *record)
{
	struct lanes *l = container_of(sink, struct lanes, sink);

	if (record->type == RECORD_COUNT ||
	    (record->type == RECORD_LOSS && record->loss->kind != LOSS_MAPS))
		pipeline_sink(first(l))->push(pipeline_sink(first(l)), record);
	else
		record_log_add(&l->log, record);
}

static void drain_task(unsigned int index, void *data)
{
	struct lanes *l = data;
	struct lane *lane = &l->all.items[index];

	streams_drain(&lane->streams, l->time, pipeline_sink(lane->pipeline));
}

static int64_t drain(struct group_reader *reader, stream_list *side_band, int64_t now,
		     struct sink *sink)
{
	struct lanes *l = container_of(reader, struct lanes, reader);

	l->log.nr_immediate = l->log.records.len;
	l->time = streams_drain(side_band, now, sink);
	run(l, drain_task);
	record_log_deinit(&l->log);
	return now;
}

static void deliver_task(unsigned int index, void *data)
{
	struct sink *sink = pipeline_sink(pipeline_of(data, index));

	vec_for_each(record, &((struct lanes *)data)->log.records)
		sink->push(sink, record);
}

/* Runs @task once the lanes have the records that came outside a drain, as from /proc. */
static void run_after_records(struct lanes *l, team_fn *task)
{
	if (l->log.records.len)
		run(l, deliver_task);
	record_log_deinit(&l->log);
	run(l, task);
	vec_for_each(lane, &l->all) {
		struct notes *notes = &lane->notes;

		while (notes->printed < notes->lines.len)
			note(l->options.notes, "%s", notes->lines.items[notes->printed++]);
	}
}

static void create_task(unsigned int index, void *data)
{
	struct lanes *l = data;
	struct lane *lane = &l->all.items[index];
	struct pipeline_options options = l->options;

	options.lane = (struct pipeline_lane){ index, l->all.len, first(l) };
	options.notes = index ? &lane->notes : options.notes;
	lane->err = pipeline_create(&options, &lane->pipeline);
}

struct error *lanes_create(const struct pipeline_options *options, struct stream_groups *groups,
			   struct lanes **ret)
{
	struct lanes *l = *ret = new0(struct lanes);

	*l = (struct lanes){ { push }, { drain }, .options = *options };
	groups->reader = &l->reader;
	vec_extend_to(&l->all, MAX(groups->lists.len, 1));
	for (size_t i = 0; i < groups->lists.len; i++) {
		struct lane *lane = &l->all.items[i];

		log_reader_init(&lane->side_band, &l->log);
		vec_push(&lane->streams, &lane->side_band.stream);
		vec_for_each(stream, &groups->lists.items[i])
			vec_push(&lane->streams, *stream);
	}
	TRY(team_create(l->all.len, &l->team));
	create_task(0, l);
	TRY(take_errors(l));
	team_run(l->team, WHOLE_TEAM << 1, create_task, l);
	return take_errors(l);
}

void lanes_destroy(struct lanes *l)
{
	if (!l)
		return;
	team_destroy(l->team);
	/* The first goes last, as the others use its loader. */
	for (size_t i = l->all.len; i-- > 0;) {
		pipeline_destroy(l->all.items[i].pipeline);
		notes_deinit(&l->all.items[i].notes);
		vec_deinit(&l->all.items[i].streams);
	}
	vec_deinit(&l->all);
	record_log_deinit(&l->log);
	free(l);
}

struct sink *lanes_sink(struct lanes *l)
{
	return l->all.len > 1 ? &l->sink : pipeline_sink(first(l));
}

static void prepare_task(unsigned int index, void *data)
{
	pipeline_prepare(pipeline_of(data, index));
}

void lanes_prepare(struct lanes *l)
{
	run_after_records(l, prepare_task);
}

/* On Linux this applies to the calling thread alone. It must get a CPU before a ring fills. */
static void raise_priority_task(unsigned int index _unused_, void *data _unused_)
{
	setpriority(PRIO_PROCESS, 0, -20);
}

struct error *lanes_start(struct lanes *l, struct store_writer *store, int64_t time)
{
	l->next_commit = time + COMMIT_INTERVAL;
	vec_for_each(lane, &l->all)
		TRY(pipeline_start(lane->pipeline, store, time));
	run(l, raise_priority_task);
	return NULL;
}

static void cut_task(unsigned int index, void *data)
{
	struct lanes *l = data;

	l->all.items[index].batches = pipeline_cut(pipeline_of(l, index), l->time, l->seal);
}

static void commit(struct lanes *l, bool seal)
{
	struct batch *chain = NULL;

	l->seal = seal;
	run(l, cut_task);
	vec_for_each(lane, &l->all)
		batch_append(&chain, take(lane->batches));
	pipeline_submit(first(l), chain);
	l->next_commit = l->time + COMMIT_INTERVAL;
}

static void advance_task(unsigned int index, void *data)
{
	pipeline_advance(pipeline_of(data, index), ((struct lanes *)data)->time);
}

/* No record announces a new guest or a reboot, and the samples that show it may be in one lane. */
static void share_guests(struct lanes *l)
{
	for (size_t i = 1; i < l->all.len; i++)
		pipeline_catch_up(first(l), pipeline_of(l, i));
	for (size_t i = 1; i < l->all.len; i++)
		pipeline_catch_up(pipeline_of(l, i), first(l));
}

void lanes_advance(struct lanes *l, int64_t time)
{
	bool seal = false;

	l->time = time;
	share_guests(l);
	run_after_records(l, advance_task);
	/* A lane that is alone commits by itself. */
	if (l->all.len == 1 || time < l->next_commit)
		return;
	vec_for_each(lane, &l->all)
		seal |= pipeline_wants_seal(lane->pipeline);
	commit(l, seal);
}

void lanes_set_cpu_times(struct lanes *l, struct cpu_times times)
{
	pipeline_set_cpu_times(first(l), times);
}

void lanes_add_fds(const struct lanes *l, poll_list *fds)
{
	vec_for_each(lane, &l->all)
		vec_push(fds, { pipeline_fd(lane->pipeline), POLLIN, 0 });
}

static void take_loaded_task(unsigned int index, void *data)
{
	pipeline_take_loaded(pipeline_of(data, index));
}

void lanes_take_loaded(struct lanes *l, const struct pollfd *polled)
{
	uint64_t ready = 0;

	for (size_t i = 0; i < l->all.len; i++)
		ready |= polled[i].revents ? BIT(i) : 0;
	team_run(l->team, ready, take_loaded_task, l);
}

bool lanes_are_hurried(const struct lanes *l, int64_t time)
{
	vec_for_each(lane, &l->all) {
		if (pipeline_is_hurried(lane->pipeline, time))
			return true;
	}
	return false;
}

bool lanes_failed(const struct lanes *l)
{
	vec_for_each(lane, &l->all) {
		if (pipeline_failed(lane->pipeline))
			return true;
	}
	return false;
}

static void settle_task(unsigned int index, void *data)
{
	pipeline_settle(pipeline_of(data, index), ((struct lanes *)data)->time);
}

struct error *lanes_finish(struct lanes *l, int64_t time)
{
	l->time = time;
	run_after_records(l, settle_task);
	commit(l, true);
	vec_for_each(lane, &l->all)
		lane->err = pipeline_stop(lane->pipeline);
	return take_errors(l);
}

struct pipeline_stats lanes_stats(struct lanes *l)
{
	struct pipeline_stats sum = *pipeline_stats(first(l));

	for (size_t i = 1; i < l->all.len; i++)
		pipeline_stats_add(&sum, pipeline_stats(pipeline_of(l, i)));
	return sum;
}
