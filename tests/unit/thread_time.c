// SPDX-License-Identifier: GPL-2.0-or-later
/* Which stack a wait is charged to when it has none of its own. */
#include "tests/unit/support.h"

#include "daemon/pipeline/wall_clock/thread_time.h"
#include "daemon/stream/sched_facts.h"

#define SHORT (200 * NS_PER_MS / 1000)
#define LONG (8 * NS_PER_MS)

enum {
	UNSAMPLED,
	SAMPLED
};

/* A thread that always sleeps at the same site, and the time that it has been charged. */
struct fixture {
	struct time_ledger ledger;
	struct thread_time thread;
	struct sched_facts sched;
	int64_t now;
	uint64_t sleeping[2], runnable[2];
};

static struct kept_stack *keep(struct time_ledger *ledger _unused_,
			       const struct sample_record *sample, int64_t time _unused_,
			       bool is_of_wait)
{
	return kept_stack_create(sample->is_unsampled ? UNSAMPLED : SAMPLED, is_of_wait);
}

static void charge(struct time_ledger *ledger, struct kept_stack *kept, const struct charge *c)
{
	struct fixture *f = container_of(ledger, struct fixture, ledger);

	f->sleeping[kept->event] += c->state == STATE_SLEEPING ? c->weight : 0;
	f->runnable[kept->event] += c->state == STATE_RUNNABLE ? c->weight : 0;
}

static void add_switch(struct fixture *f, bool is_out)
{
	struct switch_record record = { .is_out = is_out, .sched = is_out ? &f->sched : NULL };

	thread_time_add_switch(&f->thread, &f->ledger, &record, f->now);
}

static void add_wait(struct fixture *f, int64_t sleeping, int64_t runnable)
{
	add_switch(f, true);
	f->now += sleeping + runnable;
	f->sched.run_delay += runnable;
	add_switch(f, false);
}

/* A short sleep that has a stack, and then the given wait, which has none. */
static void wait_twice(struct fixture *f, int64_t sleeping, int64_t runnable)
{
	*f = (struct fixture){ .ledger = { keep, charge },
			       .sched = { .run_delay = 1, .site = 1, .state = 1 },
			       .now = 1 };
	thread_time_init(&f->thread, &f->ledger, (struct thread_id){ 7, 7 }, STATE_RUNNABLE,
			 f->now);
	add_switch(f, false);
	thread_time_add_sample(&f->thread, &f->ledger,
			       &(struct sample_record){ .part = PART_SWITCH }, f->now);
	add_wait(f, SHORT, 0);
	add_wait(f, sleeping, runnable);
	add_switch(f, true);
	thread_time_close(&f->thread, &f->ledger, f->now, true);
	thread_time_deinit(&f->thread);
}

static void a_wait_that_is_long_only_for_want_of_a_cpu_takes_a_short_ones_stack(
	void **state _unused_)
{
	struct fixture f;

	wait_twice(&f, SHORT, LONG);
	assert_int_equal(f.sleeping[SAMPLED], 2 * SHORT);
	assert_int_equal(f.runnable[SAMPLED], LONG);
}

/* It may have had another caller. */
static void a_long_sleep_does_not_take_a_short_ones_stack(void **state _unused_)
{
	struct fixture f;

	wait_twice(&f, LONG, 0);
	assert_int_equal(f.sleeping[SAMPLED], SHORT);
	assert_int_equal(f.sleeping[UNSAMPLED], LONG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_wait_that_is_long_only_for_want_of_a_cpu_takes_a_short_ones_stack),
		cmocka_unit_test(a_long_sleep_does_not_take_a_short_ones_stack),
	};

	return cmocka_run_group_tests_name("thread_time", tests, NULL, NULL);
}
