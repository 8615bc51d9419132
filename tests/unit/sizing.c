// SPDX-License-Identifier: GPL-2.0-or-later
/* The rate, rings and threads that machines of each size get. */
#include "daemon/sources/sizing.h"
#include "tests/unit/support.h"

struct machine_case {
	unsigned int busy, rings;
	enum stack_method stacks;
	uint64_t frequency, threads;
	const char *one_thread_for;
};

/* Compares "RATE THREADS RING SIDE-RING: NOTE", with sizes in KiB. */
static void check(struct machine_case c, const char *expected)
{
	_cleanup_(notes_deinit) struct notes notes = {};
	struct event clock = { .attr = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK } };
	struct source_request request = { .events = { .items = &clock, .len = 1 },
					  .frequency = c.frequency,
					  .call_graph = c.stacks,
					  .threads = c.threads,
					  .notes = &notes };
	struct sizing s = { &request, c.busy, c.rings, .one_thread_for = c.one_thread_for };

	assert_ok(sizing_choose(&s));
	sizing_note(&s);
	_cleanup_free_ char *got = xasprintf(
		"%u %u %u %u: %s", (unsigned int)(c.frequency ?: s.frequency), sizing_threads(&s),
		(unsigned int)((s.ring_size ?: source_default_ring_size(&request, c.rings)) / KIB),
		(unsigned int)(s.side_ring_size / KIB),
		notes.lines.len ? notes.lines.items[0] : "");

	assert_string_equal(got, expected);
}

#define assert_sizing(expected, ...) check((struct machine_case){ .busy = __VA_ARGS__ }, expected)

static void a_small_machine_has_one_thread_and_the_full_rate(void **state _unused_)
{
	assert_sizing("3989 1 32768 1024: ", 2, 2, CALL_GRAPH_DWARF);
	assert_sizing("3989 1 16384 1024: ", 16, 16, CALL_GRAPH_DWARF, .one_thread_for = "this");
	assert_sizing("50000 1 16384 1024: ", 16, 16, CALL_GRAPH_DWARF, .frequency = 50000);
	assert_sizing("3989 1 1024 1024: ", 128, 128, CALL_GRAPH_NONE);
	/* Only a few CPUs of a large one. */
	assert_sizing("3989 1 4096 256: ", 4, 512, CALL_GRAPH_DWARF);
}

static void a_large_machine_gets_threads_and_then_a_lower_rate(void **state _unused_)
{
	assert_sizing("3989 8 4096 1024: with up to 64 of 64 CPUs busy, 8 threads read the rings",
		      64, 64, CALL_GRAPH_DWARF);
	assert_sizing(
		"997 16 2048 256: with up to 512 of 512 CPUs busy, the default rate is 997 Hz; 16 threads "
		"read the rings; rings are 2.0 MiB, for stacks of up to 512 KiB",
		512, 512, CALL_GRAPH_DWARF);
	assert_sizing(
		"1999 2 1024 256: with up to 512 of 512 CPUs busy, the default rate is 1999 Hz; 2 threads "
		"read the rings",
		512, 512, CALL_GRAPH_NONE);
	assert_sizing(
		"499 1 4096 1024: with up to 64 of 64 CPUs busy, the default rate is 499 Hz, as this allows "
		"only one thread",
		64, 64, CALL_GRAPH_DWARF, .one_thread_for = "this");
}

static void what_the_user_gives_is_kept(void **state _unused_)
{
	assert_sizing(
		"3989 32 4096 256: with up to 512 of 512 CPUs busy, 32 threads read the rings", 512,
		512, CALL_GRAPH_DWARF, .frequency = 3989);
	assert_sizing("97 1 4096 1024: ", 128, 128, CALL_GRAPH_DWARF, .frequency = 97);
	assert_sizing("997 2 4096 1024: with up to 64 of 64 CPUs busy, the default rate is 997 Hz",
		      64, 64, CALL_GRAPH_DWARF, .threads = 2);
	assert_sizing("3989 2 32768 1024: ", 2, 2, CALL_GRAPH_DWARF, .threads = 8);
}

static void busy_cpus_are_spread_over_all_groups(void **state _unused_)
{
	struct cpu_set cpus, busy;
	uint8_t groups[MAX_CPUS] = {};

	assert_true(parse_cpu_set("0-9", &cpus) && parse_cpu_set("0-3", &busy));
	sizing_group_cpus(&cpus, &busy, 2, groups);
	assert_memory_equal(groups, ((uint8_t[]){ 0, 0, 1, 1, 1, 1, 1, 0, 0, 0 }), 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_small_machine_has_one_thread_and_the_full_rate),
		cmocka_unit_test(a_large_machine_gets_threads_and_then_a_lower_rate),
		cmocka_unit_test(what_the_user_gives_is_kept),
		cmocka_unit_test(busy_cpus_are_spread_over_all_groups),
	};

	return cmocka_run_group_tests_name("sizing", tests, NULL, NULL);
}
