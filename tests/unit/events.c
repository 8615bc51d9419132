// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/unit/support.h"

#include <linux/hw_breakpoint.h>
#include <sys/stat.h>

#include "daemon/events/cpu_tables.h"
#include "store/event_name.h"

static struct error *parse_for(const char *cpu_type, const char *text, event_list *ret)
{
	struct event_catalog catalog;

	event_list_deinit(ret);
	TRY(event_catalog_init(&catalog, cpu_type));
	catalog.pmu_directory = "pmus";
	catalog.tracing_directory = "tracing";
	return events_parse(&catalog, text, ret);
}

static void assert_register(const char *cpu_type, const char *text, uint64_t expected)
{
	_cleanup_events_ event_list events = {};
	struct event_catalog catalog;
	uint64_t select = 0;

	assert_ok(parse_for(cpu_type, text, &events));
	assert_ok(event_catalog_init(&catalog, cpu_type));
	assert_true(event_select_value(&catalog, events.items, &select));
	assert_int_equal(select, expected);
}

static void every_dialect_gives_the_register_value(void **state _unused_)
{
	static const struct {
		const char *text;
		uint64_t select;
	} vectors[] = {
		{ "CPU_CLK_UNHALTED:6000", 0x53003c },
		{ "INST_RETIRED:6000:0x00", 0x5300c0 },
		{ "UNHALTED_REFERENCE_CYCLES:6000", 0x53013c },
		{ "CPU_CLK_UNHALTED:6000:1", 0x53013c },
		{ "LLC_REFS:6000:0x4f", 0x534f2e },
		{ "llc_misses", 0x53412e },
		{ "BR_INST_RETIRED:500", 0x5300c4 },
		{ "BR_MISS_PRED_RETIRED:500", 0x5300c5 },
		{ "MEM_LOAD_RETIRED:500:0x01", 0x5301cb },
		{ "MEM_LOAD_RETIRED:500:L2_MISS", 0x5304cb },
		{ "mem_load_retired:l2_line_miss", 0x5308cb },
		{ "L2_RQSTS:500:0x7f", 0x537f2e },
		{ "L2_LINES_IN:500:0xf0", 0x53f024 },
		{ "L2_LINES_IN:SELF:PREFETCH", 0x535024 },
		{ "L2_LD:500:SELF+ANY+I_STATE", 0x537129 },
		{ "BUS_TRAN_MEM:500:0xe0", 0x53e06f },
		{ "CPU_CLK_UNHALTED:6000:0:0:1", 0x51003c },
		{ "cycles:k", 0x52003c },
		{ "R01CB:U", 0x5101cb },
		{ "RS_UOPS_DISPATCHED:c=1:i=1", 0x01d300a0 },
		{ "RS_UOPS_DISPATCHED:i=1:e=1:c=1", 0x01d700a0 },
		{ "RS_UOPS_DISPATCHED/threshold=2/", 0x025300a0 },
	};

	if (!HOST_IS_X86)
		skip();
	array_for_each(vector, vectors)
		assert_register("core2", vector->text, vector->select);
}

static void wrong_unit_masks_are_refused(void **state _unused_)
{
	_cleanup_events_ event_list e = {};

	if (!HOST_IS_X86)
		skip();
	assert_fails(parse_for("core2", "L2_LINES_IN:500:0x4000", &e), "The unit mask is 0x40");
	assert_fails(parse_for("core2", "L2_LINES_IN:500:0x80", &e), "reserved");
	assert_fails(parse_for("core2", "L2_LINES_IN:500:0x60", &e), "reserved");
	assert_fails(parse_for("core2", "L2_LD:500:0x40", &e), "counts nothing");
	assert_fails(parse_for("core2", "MEM_LOAD_RETIRED:500:0x80", &e), "mean nothing");
	assert_fails(parse_for("core2", "MEM_LOAD_RETIRED", &e), "L2_MISS=0x04");
	assert_fails(parse_for("core2", "L2_LINE_IN:500", &e), "Did you mean L2_LINES_IN");
	assert_fails(parse_for("pentium9", "cycles", &e), "core2");
}

static void lists_terms_and_modifiers(void **state _unused_)
{
	_cleanup_events_ event_list e = {};

	assert_ok(parse_for(
		NULL, " Cycles:PPu , faults/period=2k,name=My Faults/k,mem:0x1000/8:w,cs/count/,cs",
		&e));
	assert_int_equal(e.len, 5);
	assert_string_equal(e.items[0].name, "cycles:ppu");
	assert_true(e.items[0].attr.precise_ip == 2 && e.items[0].attr.exclude_kernel);
	assert_string_equal(e.items[1].name, "My Faults");
	assert_true(e.items[1].period == 2000 && e.items[1].attr.exclude_user);
	assert_true(e.items[2].attr.bp_addr == 0x1000 && e.items[2].attr.bp_len == 8);
	assert_int_equal(e.items[2].attr.bp_type, HW_BREAKPOINT_W);
	assert_true(e.items[3].counted);
	assert_string_equal(e.items[4].name, "cs#2");
	assert_fails(parse_for(NULL, "cycles/period=1", &e), "need a /");
	assert_fails(parse_for(NULL, "cycles/perod=1/", &e), "unknown term");
	assert_fails(parse_for(NULL, "cycles:z", &e), "not a modifier");
	assert_fails(parse_for(NULL, "cycles:0", &e), "above 0");
	assert_fails(parse_for(NULL, "cycles/chain/", &e), "64 bits");
}

static void a_pmu_takes_its_own_fields(void **state _unused_)
{
	_cleanup_events_ event_list e = {};

	put_file("pmus/cpu/type", "4\n");
	put_file("pmus/cpu/format/event", "config:0-7,32-35\n");
	put_file("pmus/cpu/format/umask", "config:8-15\n");
	put_file("pmus/cpu/events/mem-loads", "event=0xcd,umask=0x1\n");
	assert_ok(parse_for(NULL, "CPU/Event=0x1D0,umask=2,period=5/u,cpu/mem-loads/", &e));
	assert_string_equal(e.items[0].name, "cpu/event=0x1d0,umask=2/u");
	assert_int_equal(e.items[0].attr.config, 0x1000002d0);
	assert_int_equal(e.items[1].attr.config, 0x01cd);
	put_file("pmus/cpu/format/filter", "config3:4-7\n");
	put_file("pmus/cpu/format/future", "config9:0-7\n");
	assert_ok(parse_for(NULL, "cpu/event=1,filter=3/", &e));
	assert_true(e.items[0].attr.config == 1 && e.items[0].config3 == 0x30);
	assert_fails(parse_for(NULL, "cpu/future=1/", &e), "config9");
	assert_fails(parse_for(NULL, "cpu/umask=0x100/", &e), "does not fit");
	assert_fails(parse_for(NULL, "cpu/evnt=1/", &e), "future, umask");
}

static void on_a_hybrid_cpu_cycles_has_two_parts(void **state _unused_)
{
	_cleanup_events_ event_list e = {};

	put_file("pmus/cpu_atom/type", "10\n");
	put_file("pmus/cpu_atom/cpus", "4-7\n");
	put_file("pmus/cpu_core/type", "4\n");
	put_file("pmus/cpu_core/cpus", "0-3\n");
	assert_ok(parse_for(NULL, "cycles,cpu-clock,cpu_atom/instructions/", &e));
	assert_int_equal(e.len, 4);
	assert_string_equal(e.items[0].name, "cycles");
	assert_string_equal(e.items[1].name, "cycles");
	assert_string_equal(e.items[0].pmu, "cpu_atom");
	assert_string_equal(e.items[1].pmu, "cpu_core");
	assert_string_equal(e.items[3].name, "cpu_atom/instructions/");
	assert_int_equal(e.items[0].attr.config, UINT64_C(10) << 32);
	assert_int_equal(e.items[1].attr.config, UINT64_C(4) << 32);
	assert_true(cpu_set_has(e.items[0].cpus, 4) && !cpu_set_has(e.items[1].cpus, 4));
	assert_int_equal(e.items[3].attr.config, UINT64_C(10) << 32 | PERF_COUNT_HW_INSTRUCTIONS);
}

static void groups_and_their_modifiers(void **state _unused_)
{
	_cleanup_events_ event_list e = {};

	assert_ok(parse_for(
		NULL,
		"faults, { cs:k , mem:0x1000/8:W, migrations/name=moves,period=2/ } : uS,{cpu-clock:P}D",
		&e));
	assert_int_equal(e.len, 5);
	assert_true(!e.items[0].group && e.items[1].group && e.items[4].group);
	assert_true(e.items[1].group == e.items[3].group && e.items[1].group != e.items[4].group);
	assert_string_equal(e.items[1].name, "cs:ku");
	assert_true(!e.items[1].attr.exclude_kernel && !e.items[1].attr.exclude_user);
	assert_true(e.items[2].attr.bp_type == HW_BREAKPOINT_W && e.items[2].attr.exclude_kernel);
	assert_true(e.items[3].reads_group && streq(e.items[3].name, "moves"));
	assert_true(e.items[4].precise_max && e.items[4].attr.pinned);
	assert_string_equal(e.items[4].name, "cpu-clock:P");
	assert_fails(parse_for(NULL, "{cs,faults", &e), "no closing }");
	assert_fails(parse_for(NULL, "{cs,{faults}}", &e), "inside another");
	assert_fails(parse_for(NULL, "cs}", &e), "closes no group");
	assert_fails(parse_for(NULL, "{cs}:z", &e), "not a modifier");
}

static void a_glob_gives_each_tracepoint_that_it_matches(void **state _unused_)
{
	_cleanup_events_ event_list e = {};

	put_file("tracing/events/sched/enable", "0\n");
	put_file("tracing/events/sched/sched_switch/id", "11\n");
	put_file("tracing/events/sched/sched_waking/id", "12\n");
	put_file("tracing/events/sched/sched_wakeup/id", "13\n");
	put_file("tracing/events/ras/AER_event/id", "14\n");
	assert_ok(parse_for(NULL, "SCHED:sched_wak*:k/period=5/,r?s:*", &e));
	assert_int_equal(e.len, 3);
	assert_string_equal(e.items[0].name, "sched:sched_wakeup:k");
	assert_true(e.items[0].attr.config == 13 && e.items[0].period == 5);
	assert_true(e.items[1].attr.config == 12 && e.items[1].attr.exclude_user);
	assert_string_equal(e.items[2].name, "ras:AER_event");
	assert_ok(parse_for(NULL, "sched:*", &e));
	assert_int_equal(e.len, 3);
	assert_fails(parse_for(NULL, "sched:nothing*", &e), "no event or tracepoint");
}

static void parts_are_joined_however_perf_spelled_them(void **state _unused_)
{
	static const char *const cases[][3] = {
		{ "cpu_atom/cycles/", "cpu_core/cycles/", "cycles" },
		{ "cpu_atom/cycles:ppp/", "cpu_core/cycles:ppp/", "cycles:ppp" },
		{ "cpu_atom/cycles/Pu", "cpu_core/cycles/Pu", "cycles:Pu" },
		{ "armv8_cortex_a55/cycles/P", "armv9_cortex_x2/cycles/P", "cycles:P" },
		{ "cpu_atom/X:C=1/", "cpu_core/X:C=1/", "X:C=1" },
		{ "cpu_atom/cycles/", "cpu_core/instructions/", "cpu_atom/cycles/" },
		{ "cpu_atom/event=0xc2/", "cpu_core/event=0xc2/", "cpu_atom/event=0xc2/" },
		{ "ibs_op//", "ibs_fetch//", "ibs_op//" },
	};

	array_for_each(names, cases) {
		struct event_info a = { .name = (*names)[0] }, b = { .name = (*names)[1] };
		struct arena strings = {};

		event_infos_join_parts((struct event_info *[]){ &a, &b }, 2, &strings);
		assert_string_equal(a.name, (*names)[2]);
		assert_int_equal(streq(a.name, b.name), !strchr(a.name, '/'));
		arena_deinit(&strings);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_dialect_gives_the_register_value),
		cmocka_unit_test(wrong_unit_masks_are_refused),
		cmocka_unit_test(lists_terms_and_modifiers),
		cmocka_unit_test(a_pmu_takes_its_own_fields),
		cmocka_unit_test(on_a_hybrid_cpu_cycles_has_two_parts),
		cmocka_unit_test(groups_and_their_modifiers),
		cmocka_unit_test(a_glob_gives_each_tracepoint_that_it_matches),
		cmocka_unit_test(parts_are_joined_however_perf_spelled_them),
	};

	return cmocka_run_group_tests_name("events", tests, enter_scratch_directory,
					   leave_scratch_directory);
}
