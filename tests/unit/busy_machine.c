// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * How often `diff --fail-above 5` fails on a simulated busy machine. Other work slows each whole
 * run by an exponentially distributed amount, and each function by a little more or less. Sampling
 * adds its own noise. The seed is fixed.
 *
 * The runs come from a back end in memory, in which each function has a CPU of its own to be
 * grouped by.
 */
#include "tests/unit/support.h"

#include <math.h>

#include "report/analysis/diff.h"
#include "report/query/backend.h"

#define TRIALS 400
#define RUN_NOISE 0.07
#define FUNCTION_NOISE 0.02
#define SAMPLES_PER_RUN 4000

static const double shares[] = { 0.4, 0.25, 0.15, 0.1, 0.05, 0.03, 0.015, 0.005 };

struct scenario {
	size_t runs[SIDE_COUNT];
	bool counts;
	double slowdown;
	bool of_one_function; /* the first, and not all of them */
};

/* The back end's state: the samples of each function, for one run after another. */
typedef VEC(uint64_t) sample_counts;

static double uniform(uint64_t *seed)
{
	return (next_random(seed) % 1000000 + 0.5) / 1000000;
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));

	return radius * cos(2 * M_PI * uniform(seed));
}

static struct error *query_samples(struct profile *profile, const struct query *query _unused_,
				   uint64_t by, struct result *ret)
{
	const sample_counts *counts = profile->backend_state;

	for (size_t i = 0; i < counts->len; i++) {
		uint64_t n = counts->items[i];
		struct row *row =
			vec_push(&ret->rows, { .samples = n, .weight = n, .squares = (double)n });

		row->facts.of[FIELD_EVENT] = profile_text(profile, "e");
		row->facts.of[FIELD_CPU] = i % ARRAY_SIZE(shares);
		row->facts.of[FIELD_REPEAT] = by & BIT(FIELD_REPEAT) ? 1 + i / ARRAY_SIZE(shares) :
								       0;
	}
	return NULL;
}

static void simulate(struct profile *profile, const struct scenario *s, enum side side,
		     uint64_t *seed)
{
	struct recording *r = profile->recording = recording_create("simulated");
	sample_counts *samples = profile->backend_state;

	for (uint32_t run = 0; run < s->runs[side]; run++) {
		double load = 1 - RUN_NOISE * log(uniform(seed)), total = 0;

		*hash_get(&r->runs, run) = (struct recorded_run){
			run,
			{ "current", "test", .complete = true, .repeated = true },
			.repeat = ++r->repeats
		};
		*hash_get(&r->events, run) = (struct recorded_event){
			run, run, { "e", NULL, "events", .period = !s->counts }, 1
		};
		array_for_each(share, shares) {
			bool is_slowed = side == SIDE_NEW &&
					 (!s->of_one_function || share == shares);
			double work = *share * load * (1 + FUNCTION_NOISE * normal(seed)) *
				      (1 + s->slowdown * is_slowed);

			total += work;
			vec_push(samples,
				 (uint64_t)fmax(work * SAMPLES_PER_RUN +
							sqrt(work * SAMPLES_PER_RUN) * normal(seed),
						0));
		}
		if (s->counts)
			vec_push(&r->counts,
				 { (int32_t)run, UNKNOWN, .value = (uint64_t)(1e9 * total) });
	}
}

static bool gate_fails(const struct scenario *s, uint64_t *seed)
{
	static const struct backend backend = { .query = query_samples };
	struct profile profiles[SIDE_COUNT];
	sample_counts samples[SIDE_COUNT] = {};
	struct notes notes = {};
	_cleanup_(diff_deinit) struct diff diff = { { profiles, profiles + 1 },
						    .options.fail_above = 5 };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		profiles[side] = (struct profile){ &backend, &samples[side], .notes = &notes };
		simulate(&profiles[side], s, side, seed);
	}
	assert_ok(diff_build(&diff, BIT(FIELD_CPU)));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		profile_close(&profiles[side]);
		vec_deinit(&samples[side]);
	}
	notes_deinit(&notes);
	return diff.failures > 0;
}

static double percent_failed(struct scenario s)
{
	uint64_t seed = 1, failures = 0;

	for (int i = 0; i < TRIALS; i++)
		failures += gate_fails(&s, &seed);
	print_message("# %zu and %zu runs of %s, %s %+.0f%%: %.1f%% fail\n", s.runs[SIDE_OLD],
		      s.runs[SIDE_NEW], s.counts ? "counts" : "samples",
		      s.of_one_function ? "one function" : "all", 100 * s.slowdown,
		      percent_of(failures, TRIALS));
	return percent_of(failures, TRIALS);
}

#define FAILED(old, new, ...) percent_failed((struct scenario){ { old, new }, __VA_ARGS__ })

static void single_runs_raise_false_alarms(void **state _unused_)
{
	assert_true(FAILED(1, 1, .counts = false) > 15);
	assert_true(FAILED(1, 1, .counts = true) > 15);
}

static void repeats_raise_at_most_five_percent(void **state _unused_)
{
	for (int counts = 0; counts < 2; counts++) {
		assert_true(FAILED(2, 2, .counts = counts) <= 5);
		assert_true(FAILED(5, 5, .counts = counts) <= 5);
		assert_true(FAILED(10, 10, .counts = counts) <= 5);
	}
}

static void ten_repeats_catch_a_slowdown_of_twenty_percent(void **state _unused_)
{
	assert_true(FAILED(10, 10, .slowdown = 0.2) >= 95);
	assert_true(FAILED(10, 10, .slowdown = 0.2, .counts = true) >= 95);
	assert_true(FAILED(10, 10, .slowdown = 0.2, .of_one_function = true) >= 90);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(single_runs_raise_false_alarms),
		cmocka_unit_test(repeats_raise_at_most_five_percent),
		cmocka_unit_test(ten_repeats_catch_a_slowdown_of_twenty_percent),
	};

	return cmocka_run_group_tests_name("busy_machine", tests, NULL, NULL);
}
