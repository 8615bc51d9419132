/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pipeline and a store, for made-up records. */
#ifndef OVPROF_TESTS_UNIT_FIXTURE_H
#define OVPROF_TESTS_UNIT_FIXTURE_H

#include "tests/unit/support.h"

#include "daemon/pipeline/pipeline.h"
#include "report/input.h"
#include "report/query/query.h"

#define START (1000 * NS_PER_S)
#define KERNEL UINT64_C(0xffffffff81000000)

struct fixture {
	struct origin origin;
	struct finder finder;
	struct notes notes;
	struct store_writer *store;
	struct pipeline *pipeline;
	struct sink *sink;
	int64_t time;
	struct profile profile;
};

static inline void start_pipeline(struct fixture *fixture)
{
	fixture->finder.root = "";
	assert_ok(pipeline_create(&(struct pipeline_options){ &fixture->origin, &fixture->finder,
							      .notes = &fixture->notes },
				  &fixture->pipeline));
	assert_ok(pipeline_start(fixture->pipeline, fixture->store, START));
	fixture->sink = pipeline_sink(fixture->pipeline);
}

static inline int set_up(void **state)
{
	static const struct event_info events[] = {
		{ "a", NULL, "events", 10, .unit_mask = UNKNOWN },
		{ "b", NULL, "events", 0, 99, .unit_mask = UNKNOWN }
	};
	struct fixture *fixture = *state = new0(struct fixture);

	fixture->time = START;
	assert_ok(store_writer_create(DEFAULT_RECORDING, -1, -1, &fixture->store));
	store_begin_run(fixture->store,
			&(struct run_info){ "current", "test", .start_time = START }, events,
			ARRAY_SIZE(events));
	start_pipeline(fixture);
	return 0;
}

static inline int tear_down(void **state)
{
	struct fixture *fixture = *state;

	profile_close(&fixture->profile);
	notes_deinit(&fixture->notes);
	finder_deinit(&fixture->finder);
	free(fixture);
	return 0;
}

static inline void publish(struct fixture *fixture)
{
	assert_ok(store_prepare_to_publish(fixture->store));
	assert_ok(store_publish(fixture->store));
	store_writer_destroy(fixture->store);
}

static inline void finish(struct fixture *fixture)
{
	assert_ok(pipeline_finish(fixture->pipeline, fixture->time));
	pipeline_destroy(fixture->pipeline);
	publish(fixture);
}

static inline void task(struct fixture *fixture, enum task_change change, int32_t pid,
			int32_t parent, const char *name)
{
	emit(fixture->sink, RECORD_TASK, ++fixture->time,
	     .task = &(struct task_record){ change, pid, pid, parent, parent, name });
}

static inline void map(struct fixture *fixture, int32_t pid, uint64_t start, uint64_t end,
		       const char *path)
{
	emit(fixture->sink, RECORD_MAP, ++fixture->time,
	     .map = &(struct map_record){ pid, start, end, 0, path, {} });
}

#define fixture_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

#endif
