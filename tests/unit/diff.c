// SPDX-License-Identifier: GPL-2.0-or-later
/* Which rows diff matches, and what it concludes, on recordings whose counts are exact. */
#include "tests/unit/support.h"

#include <math.h>

#include "report/analysis/diff.h"
#include "report/input.h"
#include "tests/writers/recording.h"

struct comparison {
	const char *old, *new; /* descriptions */
	const char *by;	       /* by default, symbol */
	bool normalize;
	double fail_above; /* or 0 for no gate */

	struct profile profiles[SIDE_COUNT];
	struct notes notes;
	struct diff diff;
};

static void comparison_deinit(struct comparison *c)
{
	diff_deinit(&c->diff);
	array_for_each(profile, c->profiles)
		profile_close(profile);
	notes_deinit(&c->notes);
}

static struct error *compare(struct comparison *c)
{
	static const char *const paths[] = { "old.db", "new.db" };
	struct columns columns = {};

	c->diff.options = (struct diff_options){ .normalize = c->normalize,
						 .fail_above = c->fail_above ?: -1 };
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		assert_ok(make_recording(paths[side], side == SIDE_OLD ? c->old : c->new));
		assert_ok(profile_open(&c->profiles[side],
				       &(struct input_options){ .input = paths[side] },
				       &(word_list){}, &c->notes));
		c->diff.sides[side] = &c->profiles[side];
	}
	assert_ok(columns_parse(c->by ?: "symbol", &columns));
	return diff_build(&c->diff, columns.mask);
}

/* @expected has each row in order as NAME CHANGE VERDICT, with a ! if the row fails the gate. */
static void assert_rows(struct comparison given, const char *expected)
{
	_cleanup_(comparison_deinit) struct comparison c = given;
	_cleanup_vec_ buffer found = {};

	assert_ok(compare(&c));
	vec_for_each(row, &c.diff.rows) {
		uint64_t name = row->facts.of[c.by ? FIELD_THREAD : FIELD_SYMBOL];

		buffer_join(&found, ", ",
			    row->is_total				? "total" :
			    profile_string(&c.profiles[SIDE_NEW], name) ?:
									  "?");
		buffer_printf(&found, " %+g %s%s", row->change, change_names[row->verdict],
			      row->fails ? "!" : "");
	}
	assert_string_equal(buffer_string(&found), expected);
}

static void assert_refused(struct comparison given, const char *text)
{
	_cleanup_(comparison_deinit) struct comparison c = given;

	assert_fails(compare(&c), text);
}

#define OF(...) ((struct comparison){ .old = __VA_ARGS__ })
/* An event whose samples each weigh 1. */
#define FAULTS "event faults\n"

static void significant_rows_come_first_and_larger_changes_before_smaller(void **state _unused_)
{
	assert_rows(OF(FAULTS "40000 steady\n 1000 shrinks\n 100 gone\n",
		       FAULTS "40400 steady\n 700 shrinks\n 200 new\n"),
		    "total +200 noise, shrinks -300 less, new +200 more, gone -100 less, "
		    "steady +400 noise");
}

/* With two rows, the 5% error rate gives each a normal quantile of 1 - 0.05 / 4. */
static void the_interval_is_that_of_two_poisson_counts(void **state _unused_)
{
	_cleanup_(comparison_deinit) struct comparison c = { .old = "event e period=10\n 900 f\n",
							     "event e period=10\n 1600 f\n" };
	const double reach = 2.241403 * 10 * sqrt(900 + 1600);

	assert_ok(compare(&c));
	assert_float_equal(c.diff.rows.items[1].interval.low, 7000 - reach, 0.01);
	assert_float_equal(c.diff.rows.items[1].interval.high, 7000 + reach, 0.01);
	assert_float_equal(diff_percent(&c.diff.rows.items[1], 4500), 50, 1e-6);
}

static void the_verdict_changes_where_the_interval_leaves_zero(void **state _unused_)
{
	/* 2.241403 * sqrt(1000 + 1103) is 102.8. */
	assert_rows(OF(FAULTS "1000 f\n", FAULTS "1102 f\n"), "total +102 noise, f +102 noise");
	assert_rows(OF(FAULTS "1000 f\n", FAULTS "1103 f\n"), "total +103 more, f +103 more");
	/*
	 * Another row is another chance of a false alarm, so the same change is no longer enough.
	 */
	assert_rows(OF(FAULTS "1000 f\n 1 g\n", FAULTS "1103 f\n 1 g\n"),
		    "total +103 noise, f +103 noise, g +0 noise");
}

static void weights_are_compared_and_not_samples(void **state _unused_)
{
	assert_rows(OF("event e period=1\n 3000 f\n", "event e period=3\n 1000 f\n"),
		    "total +0 noise, f +0 noise");
	/* One heavy sample is weak evidence. */
	assert_rows(OF(FAULTS "1000 f\n", FAULTS "1000 f\n 1 f weight=5000\n"),
		    "total +5000 noise, f +5000 noise");
}

static void normalizing_compares_shares(void **state _unused_)
{
	assert_rows(OF(FAULTS "3000 f\n 1000 g\n", FAULTS "6000 f\n 2000 g\n", .normalize = true),
		    "total +0 noise, f +0 noise, g +0 noise");
	assert_rows(OF(FAULTS "2000 f\n 1000 g\n 1000 h\n", FAULTS "1600 f\n 250 g\n 150 h\n",
		       .normalize = true),
		    "total +0 noise, f +30 more, h -17.5 less, g -12.5 less");
}

static void the_gate_needs_significant_growth_beyond_its_limit(void **state _unused_)
{
	assert_rows(OF(FAULTS "10000 f\n", FAULTS "11000 f\n", .fail_above = 10),
		    "total +1000 more, f +1000 more");
	assert_rows(OF(FAULTS "10000 f\n", FAULTS "11001 f\n", .fail_above = 10),
		    "total +1001 more!, f +1001 more!");
	assert_rows(OF(FAULTS "100 f\n", FAULTS "120 f\n", .fail_above = 10),
		    "total +20 noise, f +20 noise");
}

static void the_gate_ignores_a_row_below_one_percent(void **state _unused_)
{
	assert_rows(OF(FAULTS "9991 f\n 9 g\n", FAULTS "9901 f\n 99 g\n", .fail_above = 5),
		    "total +0 noise, g +90 more, f -90 noise");
	assert_rows(OF(FAULTS "9990 f\n 10 g\n", FAULTS "9900 f\n 100 g\n", .fail_above = 5),
		    "total +0 noise, g +90 more!, f -90 noise");
}

static void the_gate_refuses_a_recording_that_could_hide_growth(void **state _unused_)
{
	assert_refused(OF("1000 f\n", "run complete=no\n 1000 f\n", .fail_above = 5), "incomplete");
	assert_refused(OF("1000 f\n", "940 f\n lost 60\n", .fail_above = 5), "(6.00%)");
	assert_rows(OF(FAULTS "1000 f\n", FAULTS "960 f\n lost 40\n", .fail_above = 5),
		    "total -40 noise, f -40 noise");
}

static void each_side_needs_100_samples(void **state _unused_)
{
	assert_refused(OF("100 f\n", "99 f\n"), "too few samples");
	assert_rows(OF("100 f\n", "100 f\n"), "total +0 noise, f +0 noise");
}

static void events_match_if_they_count_the_same_thing(void **state _unused_)
{
	assert_rows(OF("event cycles\n 100 f\n", "event cpu/cycles/P\n 100 f\n"),
		    "total +0 noise, f +0 noise");
	assert_refused(OF("event cycles\n 100 f\n", "event instructions\n 100 f\n"),
		       "different events");
	assert_refused(OF("event cycles encoding=\"type=0 config=0 modes=uk\"\n 100 f\n",
			  "event cycles encoding=\"type=0 config=0 modes=u\"\n 100 f\n"),
		       "different events");
}

static void a_multiplexed_event_is_scaled_up(void **state _unused_)
{
	assert_rows(OF(FAULTS "1000 f\n count faults 1000\n",
		       FAULTS "250 f\n count faults 250 enabled=4s running=1s\n"),
		    "total +0 noise, f +0 noise");
}

static void compiler_suffixes_are_ignored_but_similar_names_differ(void **state _unused_)
{
	assert_rows(OF(FAULTS "600 f\n",
		       FAULTS "100 f.constprop.0\n 100 f.isra.1.cold\n 100 f.cold\n"
			      "100 f.part.0\n 100 f.llvm.123\n"
			      "100 \"f [clone .cold]\"\n"),
		    "total +0 noise, f +0 noise");
	assert_rows(OF(FAULTS "300 main.coldStart\n", FAULTS "200 main.part\n"),
		    "total -100 less, main.coldStart -300 less, main.part +200 more");
}

static void images_match_by_base_name_or_when_renamed(void **state _unused_)
{
	assert_rows(OF(FAULTS "100 /old/app!f\n", FAULTS "100 /new/app-2!f\n"),
		    "total +0 noise, f +0 noise");
	/* Both sides have both libraries, so their functions are different ones. */
	assert_rows(OF(FAULTS "500 /old/a.so!f\n 100 /old/b.so!f\n",
		       FAULTS "200 /new/a.so!f\n 300 /new/b.so!f\n"),
		    "total -100 less, f -300 less, f +200 more");
}

#define STRIPPED_APP(id)                                                           \
	FAULTS "image /app build-id=" id "\n function app+0x10 unnamed=stripped\n" \
	       "function app+0x20 unnamed=stripped\n"

static void stripped_functions_match_by_address_only_in_the_same_build(void **state _unused_)
{
	const char *old = STRIPPED_APP("aaaa") "300 app+0x10\n 100 app+0x20\n";

	assert_rows(OF(old, STRIPPED_APP("aaaa") "150 app+0x10\n 240 app+0x20\n"),
		    "total -10 noise, app+0x10 -150 less, app+0x20 +140 more");
	assert_rows(OF(old, STRIPPED_APP("bbbb") "150 app+0x10\n 240 app+0x20\n"),
		    "total -10 noise, ? -10 noise");
}

static void overloads_match_one_by_one_unless_a_rebuild_renames_them(void **state _unused_)
{
	const char *old = FAULTS "image /app build-id=aaaa\n 300 f(int)\n 100 f(char)\n 200 g\n";

	assert_rows(
		OF(old, FAULTS
		   "image /app build-id=bbbb\n 100 f(int)\n 310 f(char)\n 150 g(int)\n 55 g(long)\n"),
		"total +15 noise, f(char) +210 more, f(int) -200 less, g +5 noise");
}

static void threads_match_by_name(void **state _unused_)
{
	assert_rows(OF(FAULTS "thread worker tid=7\n 100 f\n",
		       FAULTS "thread worker tid=8\n 100 f\n", .by = "thread"),
		    "total +0 noise, worker +0 noise");
}

static void counts_are_exact_so_any_change_is_significant(void **state _unused_)
{
	assert_rows(OF("event faults period=0\n count faults 1000\n",
		       "event faults period=0\n count faults 600 cpu=0\n count faults 401 cpu=1\n"),
		    "total +1 more");
}

#define RUN "run repeated=yes\n"

/* From printed tables. With one degree of freedom it is also 1 / tan(pi * rate / 2). */
static void students_t_has_its_published_values(void **state _unused_)
{
	assert_float_equal(student_critical_value(1, 0.05), 12.706, 0.001);
	assert_float_equal(student_critical_value(4, 0.05), 2.776, 0.001);
	assert_float_equal(student_critical_value(10, 0.001), 4.587, 0.001);
	assert_float_equal(student_critical_value(120, 0.5), 0.677, 0.001);
	assert_float_equal(student_critical_value(1000, 0.01), 2.581, 0.001);
	assert_float_equal(student_critical_value(1, 1e-6), 1 / tan(M_PI * 1e-6 / 2), 1);
}

#define COUNTED(count) RUN "event faults period=0\n count faults " #count "\n"

static void repeated_counts_get_welchs_interval(void **state _unused_)
{
	_cleanup_(comparison_deinit) struct comparison c = {
		.old = COUNTED(90) COUNTED(100) COUNTED(110), COUNTED(110) COUNTED(120) COUNTED(130)
	};

	assert_ok(compare(&c));
	assert_float_equal(c.diff.rows.items[0].change, 20, 1e-6);
	assert_float_equal(c.diff.rows.items[0].interval.high, 20 + 2.776 * sqrt(200.0 / 3), 0.01);
	assert_int_equal(c.diff.rows.items[0].verdict, CHANGE_NOISE);
}

static void a_single_run_is_taken_to_vary_like_the_other_side(void **state _unused_)
{
	const char *old = COUNTED(990) COUNTED(1000) COUNTED(1010);

	/* 4.303 * 10 * sqrt(1 + 1 / 3) is 49.7. */
	assert_rows(OF(old, "event faults period=0\n count faults 1049\n"), "total +49 noise");
	assert_rows(OF(old, "event faults period=0\n count faults 1050\n"), "total +50 more");
}

static void repeats_are_compared_by_their_means(void **state _unused_)
{
	const char *old = RUN FAULTS "1000 f\n 500 g\n" RUN "1000 f\n 500 g\n";

	assert_rows(OF(old,
		       RUN FAULTS "1000 f\n 800 g\n" RUN "1000 f\n 800 g\n" RUN "1000 f\n 800 g\n"),
		    "total +300 more, g +300 more, f +0 noise");
	/* A run that lacks a row counts as 0, and so widens its spread. */
	assert_rows(OF(old, RUN FAULTS "1000 f\n 2400 g\n" RUN "1000 f\n" RUN "1000 f\n"),
		    "total +300 noise, g +300 noise, f +0 noise");
	/* Runs that agree by chance do not remove the sampling noise. */
	assert_rows(OF(old, RUN FAULTS "1010 f\n 500 g\n" RUN "1010 f\n 500 g\n"),
		    "total +10 noise, f +10 noise, g +0 noise");
	assert_refused(OF(old, RUN FAULTS "1000 f\n run\n 1000 f\n"), "no mean");
}

static void a_machine_that_slows_whole_runs_leaves_their_shares_steady(void **state _unused_)
{
	assert_rows(OF(RUN FAULTS "1000 f\n 1000 g\n" RUN "3000 f\n 3000 g\n",
		       RUN FAULTS "1200 f\n 800 g\n" RUN "3600 f\n 2400 g\n", .normalize = true),
		    "total +0 noise, f +10 more, g -10 less");
}

static bool has_note(struct comparison given, const char *text)
{
	_cleanup_(comparison_deinit) struct comparison c = given;
	bool found = false;

	assert_ok(compare(&c));
	vec_for_each(line, &c.notes.lines)
		found |= strstr(*line, text) != NULL;
	return found;
}

static void the_gate_says_what_it_cannot_know(void **state _unused_)
{
	const char *steady = COUNTED(1000) COUNTED(1001), *varied = COUNTED(1000) COUNTED(1300);

	assert_true(
		has_note(OF("1000 f\n", "1000 f\n", .fail_above = 5), "cannot know the spread"));
	assert_false(has_note(OF(steady, steady, .fail_above = 5), "cannot"));
	assert_true(has_note(OF(steady, varied, .fail_above = 5), "cannot rule out"));
}

#define FROZEN(time) "1000 f\n lost 1000 kind=frozen cpu=0 duration=" time "\n"

static void frozen_counters_give_the_gate_only_lower_bounds(void **state _unused_)
{
	assert_true(has_note(OF(FROZEN("200ms"), FROZEN("210ms"), .fail_above = 5),
			     "frozen for 21.00%"));
	assert_true(has_note(OF("1000 f\n", FROZEN("0"), .fail_above = 5),
			     "frozen for an unknown time"));
	assert_false(has_note(OF("1000 f\n", "1000 f\n", .fail_above = 5), "lower bounds"));
	assert_refused(OF(FROZEN("10ms"), FROZEN("100ms"), .fail_above = 5),
		       "1.0% of the old side and 10.0%");
	assert_refused(OF(FROZEN("100ms"), "1000 f\n", .fail_above = 5), "differ too much");
}

static void frozen_time_is_a_share_of_the_cores_that_froze(void **state _unused_)
{
	static const char with_host[] = FROZEN("200ms") "run\n 1000 f\n";
	static const char one_core_then_two[] =
		FROZEN("200ms") "run\n" FROZEN("200ms") "lost 1 kind=frozen cpu=1 duration=200ms\n";

	assert_true(has_note(OF(with_host, with_host, .fail_above = 5), "frozen for 20.00%"));
	assert_true(has_note(OF(one_core_then_two, one_core_then_two, .fail_above = 5),
			     "frozen for 20.00%"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(significant_rows_come_first_and_larger_changes_before_smaller),
		cmocka_unit_test(the_interval_is_that_of_two_poisson_counts),
		cmocka_unit_test(the_verdict_changes_where_the_interval_leaves_zero),
		cmocka_unit_test(weights_are_compared_and_not_samples),
		cmocka_unit_test(normalizing_compares_shares),
		cmocka_unit_test(the_gate_needs_significant_growth_beyond_its_limit),
		cmocka_unit_test(the_gate_ignores_a_row_below_one_percent),
		cmocka_unit_test(the_gate_refuses_a_recording_that_could_hide_growth),
		cmocka_unit_test(each_side_needs_100_samples),
		cmocka_unit_test(events_match_if_they_count_the_same_thing),
		cmocka_unit_test(a_multiplexed_event_is_scaled_up),
		cmocka_unit_test(compiler_suffixes_are_ignored_but_similar_names_differ),
		cmocka_unit_test(images_match_by_base_name_or_when_renamed),
		cmocka_unit_test(stripped_functions_match_by_address_only_in_the_same_build),
		cmocka_unit_test(overloads_match_one_by_one_unless_a_rebuild_renames_them),
		cmocka_unit_test(threads_match_by_name),
		cmocka_unit_test(counts_are_exact_so_any_change_is_significant),
		cmocka_unit_test(students_t_has_its_published_values),
		cmocka_unit_test(repeated_counts_get_welchs_interval),
		cmocka_unit_test(a_single_run_is_taken_to_vary_like_the_other_side),
		cmocka_unit_test(repeats_are_compared_by_their_means),
		cmocka_unit_test(a_machine_that_slows_whole_runs_leaves_their_shares_steady),
		cmocka_unit_test(the_gate_says_what_it_cannot_know),
		cmocka_unit_test(frozen_counters_give_the_gate_only_lower_bounds),
		cmocka_unit_test(frozen_time_is_a_share_of_the_cores_that_froze),
	};

	return cmocka_run_group_tests_name("diff", tests, enter_scratch_directory,
					   leave_scratch_directory);
}
