/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pipeline and a store, for made-up records. */
#ifndef OVPROF_TESTS_UNIT_FIXTURE_H
#define OVPROF_TESTS_UNIT_FIXTURE_H

#include "tests/unit/support.h"

#include "daemon/pipeline/pipeline.h"
#include "report/query/query.h"

#define START (1000 * NS_PER_S)
#define KERNEL UINT64_C(0xffffffff81000000)

struct rig {
	struct origin origin;
	struct finder finder;
	struct notes notes;
	struct store_writer *store;
	struct pipeline *pipeline;
	struct sink *sink;
	int64_t time;
	struct profile profile;
};

static inline void start_pipeline(struct rig *rig)
{
	assert_ok(pipeline_create(&rig->origin, &rig->finder, &rig->notes, &rig->pipeline));
	assert_ok(pipeline_start(rig->pipeline, rig->store, START));
	rig->sink = pipeline_sink(rig->pipeline);
}

static inline int set_up(void **state)
{
	static const struct event_info events[] = {
		{ "a", NULL, "events", 10, .unit_mask = UNKNOWN },
		{ "b", NULL, "events", 0, 99, .unit_mask = UNKNOWN }
	};
	struct rig *rig = *state = new0(struct rig);

	rig->finder.root = "";
	rig->time = START;
	assert_ok(store_writer_create(DEFAULT_RECORDING, -1, -1, &rig->store));
	store_begin_run(rig->store, &(struct run_info){ "current", "test", .start_time = START },
			events, ARRAY_SIZE(events));
	start_pipeline(rig);
	return 0;
}

static inline int tear_down(void **state)
{
	struct rig *rig = *state;

	profile_close(&rig->profile);
	notes_deinit(&rig->notes);
	finder_deinit(&rig->finder);
	free(rig);
	return 0;
}

static inline void finish(struct rig *rig)
{
	assert_ok(pipeline_finish(rig->pipeline, rig->time));
	pipeline_destroy(rig->pipeline);
	assert_ok(store_prepare_to_publish(rig->store));
	assert_ok(store_publish(rig->store));
	store_writer_destroy(rig->store);
}

static inline void task(struct rig *rig, enum task_change change, int32_t pid, int32_t parent,
			const char *name)
{
	emit(rig->sink, RECORD_TASK, ++rig->time,
	     .task = &(struct task_record){ change, pid, pid, parent, parent, name });
}

static inline void map(struct rig *rig, int32_t pid, uint64_t start, uint64_t end, const char *path)
{
	emit(rig->sink, RECORD_MAP, ++rig->time,
	     .map = &(struct map_record){ pid, start, end, 0, path, {} });
}

#define rigged_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

#endif
