// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/diff.h"

#include <math.h>

#include "base/text/format.h"
#include "report/analysis/counts.h"
#include "report/analysis/explain.h"
#include "report/analysis/gate.h"
#include "report/analysis/matcher.h"
#include "store/event_name.h"

#define FEWEST_SAMPLES 100
#define UNLIKE_LENGTHS 1.1

const char *const change_names[] = { "noise", "more", "less" };

struct run_amount {
	struct {
		uint64_t repeat;
		uint32_t event;
		uint32_t row; /* plus one, or 0 for the total */
	} key;
	double value;
};

struct comparison {
	struct diff *diff;
	struct result results[SIDE_COUNT];
	struct matcher matcher;
	HASH_TABLE(struct {
		struct {
			struct facts facts;
			uint64_t stack;
		} key;
		uint32_t row; /* plus one */
	})
	matches;
	/* What each row, and each event's total, came to in each repeat of one side. */
	HASH_TABLE(struct run_amount) amounts;
};

static void comparison_deinit(struct comparison *c)
{
	array_for_each(result, c->results)
		result_deinit(result);
	matcher_deinit(&c->matcher);
	hash_deinit(&c->matches);
	hash_deinit(&c->amounts);
}

double diff_percent(const struct diff_row *row, double amount)
{
	return row->of[SIDE_OLD].value > 0 ? 100 * amount / row->of[SIDE_OLD].value : NAN;
}

/*
 * A lone event matches the other side's however it was spelled: cycles, cycles:P or cpu/cycles/P.
 */
static uint64_t event_key(struct diff *diff, const struct event_info *info, enum side side)
{
	uint64_t exact = profile_text(diff->sides[SIDE_NEW], info->name);

	vec_for_each(other, &diff->sides[!side]->recording->events) {
		if (streq(other->info.name, info->name))
			return exact;
	}
	vec_for_each(other, &diff->sides[side]->recording->events) {
		if (!streq(other->info.name, info->name))
			return exact;
	}
	_cleanup_free_ char *plain = starts_with(info->name, "cpu/") ?
					     event_name_without_pmu(info->name) :
					     xstrdup(info->name);
	_cleanup_free_ char *imprecise = event_name_without_precision(plain);

	return profile_text(diff->sides[SIDE_NEW], imprecise);
}

static struct diff_event *event_named(struct diff *diff, const struct event_info *info,
				      enum side side)
{
	struct diff_event *event = hash_get(&diff->events, event_key(diff, info, side));

	event->info[side] = info;
	event->total.event = event - diff->events.items;
	event->total.is_total = true;
	event->unit = info->unit;
	return event;
}

static struct error *lacks_event(const struct diff *diff, enum side side, const char *name)
{
	_cleanup_vec_ buffer has = {};

	vec_for_each(event, &diff->events) {
		if (event->info[side])
			buffer_join(&has, ", ", event->info[side]->name);
	}
	return error_remedy(
		error_new("the two sides have different events: the %s one lacks %s",
			  side == SIDE_OLD ? "old" : "new", name),
		"It has %s. Record both with the same -e, or pick one that both have with event:NAME.",
		has.len ? buffer_string(&has) : "none");
}

static bool count_the_same(const struct event_info *old, const struct event_info *new)
{
	/* Each PMU has its own codes for an event, so then only the name identifies it. */
	bool by_name = old->pmu || new->pmu || !streq(old->name, new->name);
	struct event_encoding before = event_encoding_decode(old->encoding),
			      after = event_encoding_decode(new->encoding);

	if (!streq(old->unit, new->unit))
		return false;
	return !before.is_perf_event || (after.is_perf_event && streq(before.modes, after.modes) &&
					 (by_name || streq(before.selector, after.selector)));
}

static struct error *check_events(const struct diff *diff)
{
	vec_for_each(event, &diff->events) {
		const struct event_info *old = event->info[SIDE_OLD], *new = event->info[SIDE_NEW];

		if (!old || !new)
			return lacks_event(diff, old ? SIDE_NEW : SIDE_OLD, (old ?: new)->name);
		if (!count_the_same(old, new))
			return error_remedy(
				error_new(
					"the two sides have different events: %s is %s in the old one, and %s in the new one",
					old->name, old->encoding ?: old->unit,
					new->encoding ?: new->unit),
				"Record both with the same -e, and as the same user.");
	}
	return diff->events.len ?
		       NULL :
		       error_new(
			       "there is nothing to compare: the two sides have too few samples, and no counts");
}

static void add_amount(struct diff_row *to, enum side side, const struct row *row, double scale)
{
	to->samples[side] += row->samples;
	to->of[side].value += (double)row->weight * scale;
	to->of[side].variance += row->squares * scale * scale;
}

static void note_multiplexed(struct profile *profile, const struct event_info *event,
			     const struct count_sum *sum)
{
	if (sum->running > 0 && sum->running < sum->enabled)
		note(profile->notes,
		     "in %s, %s was multiplexed, and is scaled up from %.0f%% of the time",
		     profile->recording->path, event->name, count_sum_counted_percent(sum));
}

static void add_spreads(struct comparison *c, enum side side)
{
	struct diff *diff = c->diff;

	vec_for_each(amount, &c->amounts) {
		const struct run_amount *total =
			hash_find(&c->amounts, { amount->key.repeat, amount->key.event, 0 });
		struct diff_row *row = amount->key.row ?
					       &diff->rows.items[amount->key.row - 1] :
					       &diff->events.items[amount->key.event].total;

		if (total && total->value > 0)
			spread_add(&row->spreads[side], diff->options.normalize ?
								100 * amount->value / total->value :
								amount->value);
	}
	hash_deinit(&c->amounts);
}

static void add_rows(struct comparison *c, enum side side, uint64_t by)
{
	struct diff *diff = c->diff;
	const struct result *result = &c->results[side];

	struct diff_event *event = NULL;
	double scale = 1;

	vec_for_each(row, &result->rows) {
		struct facts facts = row->facts;
		struct facts key = matcher_key(&c->matcher, side, by, &facts);

		/* The rows come by event. */
		if (!event || row[-1].event != row->event) {
			event = event_named(diff, result->events.items[row->event].info, side);
			scale = event_amount(result->events.items[row->event].info, 1);
		}
		key.of[FIELD_EVENT] = facts.of[FIELD_EVENT] = event->key;
		key.of[FIELD_REPEAT] = facts.of[FIELD_REPEAT] = 0;
		uint32_t *known = &hash_get(&c->matches, { key, row->stack })->row;
		/* Call paths overlap, and only their roots add up to the total. */
		bool is_root = row->stack == STACK_WHOLE;

		if (!*known) {
			vec_push(&diff->rows, { .facts = facts,
						.event = event->total.event,
						.stack = row->stack });
			*known = diff->rows.len;
		}
		add_amount(&diff->rows.items[*known - 1], side, row, scale);
		if (is_root)
			add_amount(&event->total, side, row, scale);
		if (!diff_knows_spread(diff))
			continue;
		uint64_t repeat = diff->runs[side] > 1 ? row->facts.of[FIELD_REPEAT] : 0;

		hash_get(&c->amounts, { repeat, event->total.event, *known })->value +=
			(double)row->weight * scale;
		if (is_root)
			hash_get(&c->amounts, { repeat, event->total.event, 0 })->value +=
				(double)row->weight * scale;
	}
	add_spreads(c, side);
}

static struct error *check_enough(struct diff *diff)
{
	struct notes *notes = diff->sides[SIDE_NEW]->notes;
	_cleanup_error_ struct error *err = NULL;
	bool any = false;

	vec_for_each(event, &diff->events) {
		uint64_t fewest =
			MIN(event->total.samples[SIDE_OLD], event->total.samples[SIDE_NEW]);
		const struct event_info *info = event->info[SIDE_NEW];

		/* One long wait is worth as much as the timer's samples of that time. */
		if (event_is_wall_clock(info) && info->period)
			fewest = (uint64_t)MIN(event->total.of[SIDE_OLD].value,
					       event->total.of[SIDE_NEW].value) /
				 info->period;
		any |= fewest >= FEWEST_SAMPLES;
		if (fewest < FEWEST_SAMPLES && event_is_sampled(event->info[SIDE_NEW]))
			err = error_first(
				err,
				error_remedy(
					error_new(
						"too few samples of %s to compare: one side has %d, and at least %d are needed",
						event->info[SIDE_NEW]->name, (int)fewest,
						FEWEST_SAMPLES),
					"Record for longer, or at a higher rate."));
	}
	if (!any || diff->options.fail_above >= 0)
		TRY(take(err));
	note_error(notes, take(err));
	return NULL;
}

static struct error *compare_samples(struct diff *diff, uint64_t by)
{
	_cleanup_(comparison_deinit) struct comparison c = { .diff = diff };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		TRY(query_run(diff->sides[side],
			      &(struct query){
				      .by = by | (by & BIT(FIELD_SYMBOL) ? BIT(FIELD_UNNAMED) : 0) |
					    (diff->runs[side] > 1 ? BIT(FIELD_REPEAT) : 0),
				      .by_stack = diff->options.by_path,
				      .needs_squares = true },
			      &c.results[side]));
	}
	TRY(explain_filters(diff->sides, c.results, SIDE_COUNT));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(event, &c.results[side].events) {
			if (event->selected)
				event_named(diff, event->info, side);
		}
	}
	TRY(check_events(diff));
	matcher_init(&c.matcher, diff, by, c.results);
	if (diff->options.by_path)
		matcher_make_paths(&c.matcher, c.results);
	/* The new side first, as a row goes by the names that it first came with. */
	add_rows(&c, SIDE_NEW, by);
	add_rows(&c, SIDE_OLD, by);
	return check_enough(diff);
}

typedef VEC(const struct count *) count_list;

/* Adds @counts, which were taken over a time of @length, as one value of each event. */
static struct error *add_counts_of(struct diff *diff, enum side side, const count_list *counts,
				   int64_t length)
{
	struct profile *profile = diff->sides[side];
	const struct recording *r = profile->recording;
	_cleanup_vec_ VEC(struct count_sum) sums = {};
	struct count_sum cycle_sum = {};

	vec_for_each(entry, counts) {
		const struct count *count = *entry;
		const struct recorded_event *event = &r->events.items[count->event];
		struct facts facts = query_event_facts(profile, event);

		if (event_counts_cycles(&event->info))
			count_sum_add(&cycle_sum, &event->info, count);
		if (!filter_passes(&profile->filter, &profile->strings, &facts,
				   FIELDS(FIELD_EVENT, FIELD_PMU)))
			continue;
		uint32_t position = event_named(diff, &event->info, side)->total.event;

		vec_extend_to(&sums, position + 1);
		count_sum_add(&sums.items[position], &event->info, count);
	}
	double cycles = count_sum_value(&cycle_sum);

	vec_for_each(sum, &sums) {
		struct diff_event *event = &diff->events.items[sum - sums.items];
		double value = count_sum_value(sum);

		note_multiplexed(profile, event->info[side], sum);
		if (isnan(value))
			return error_new(
				"%s has no count of %s, because that event never got a counter",
				r->path, event->info[side]->name);
		if (diff->options.normalize) {
			value /= cycles > 0 ? cycles / 1e6 : (double)MAX(length, 1) / NS_PER_S;
			event->unit = cycles > 0 ? "a million cycles" : "a second";
		}
		event->total.of[side].value += value;
		spread_add(&event->total.spreads[side], value);
	}
	return NULL;
}

static struct error *add_counts(struct diff *diff, enum side side)
{
	struct profile *profile = diff->sides[side];

	if ((profile->filter.fields & ~(FIELDS(FIELD_EVENT, FIELD_HOST) | BIT(FIELD_REPEAT))) ||
	    profile->filter.times.len)
		return error_usage(
			"saved counts can be filtered only by event:, pmu:, session:, host: and repeat:");
	const struct recording *r = profile->recording;
	bool by_run = diff->runs[side] > 1;
	_cleanup_free_ count_list *lists = xcalloc(r->runs.len, sizeof(*lists));
	struct error *err = NULL;

	vec_for_each(count, &r->counts) {
		uint32_t run = r->events.items[count->event].run;

		if (profile_selects_run(profile, &r->runs.items[run].info))
			vec_push(&lists[by_run ? run : 0], count);
	}
	for (size_t i = 0; i < r->runs.len; i++) {
		const struct run_info *run = &r->runs.items[i].info;

		if (lists[i].len && !err)
			err = add_counts_of(diff, side, &lists[i],
					    by_run ? run_length(run) :
						     profile_span(profile).length);
		vec_deinit(&lists[i]);
	}
	return err;
}

static struct error *compare_counts(struct diff *diff)
{
	TRY(add_counts(diff, SIDE_OLD));
	TRY(add_counts(diff, SIDE_NEW));
	return check_events(diff);
}

/* A command takes as long as it takes, but a window is as long as it was asked to be. */
static void note_lengths(struct diff *diff)
{
	int64_t old = profile_span(diff->sides[SIDE_OLD]).length,
		new = profile_span(diff->sides[SIDE_NEW]).length;
	bool windows = diff->sides[SIDE_OLD]->filter.times.len ||
		       diff->sides[SIDE_NEW]->filter.times.len;

	if (((diff->of_counts && !diff_knows_spread(diff)) || windows) &&
	    !diff->options.normalize &&
	    (double)MAX(old, new) > UNLIKE_LENGTHS * (double)MIN(old, new))
		note(diff->sides[SIDE_NEW]->notes,
		     "the old side lasts %s and the new side %s; use --normalize to compare shares",
		     format_duration(old).text, format_duration(new).text);
}

/* A range of time cuts across the runs, so it is compared as a whole. */
static struct error *count_runs(struct profile *profile, size_t *ret)
{
	size_t repeats = 0, others = 0;

	vec_for_each(run, &profile->recording->runs) {
		if (!profile->filter.times.len && profile_selects_run(profile, &run->info))
			++*(run->repeat ? &repeats : &others);
	}
	*ret = MAX(repeats, 1);
	if (repeats && others)
		return error_remedy(
			error_new("%s has both runs of --repeat and other runs, so it has no mean",
				  profile->recording->path),
			"Select the first kind with repeat:1-%u, or leave them out with repeat-exclude:1-%u.",
			profile->recording->repeats, profile->recording->repeats);
	return NULL;
}

/*
 * The part of the error rate that a row's spread may use. A few runs give wide intervals, so the
 * totals get half of it, and large rows get more than small ones.
 */
static double error_rate_of(const struct diff *diff, const struct diff_row *row)
{
	double half = ERROR_RATE / 2, events = (double)diff->events.len;

	if (diff->of_counts)
		return ERROR_RATE / events;
	if (row->is_total)
		return half / events;
	double by_size = (row->shares[SIDE_OLD] + row->shares[SIDE_NEW]) / SIDE_COUNT / events /
			 MAX(diff->paths_per_sample, 1);

	return half * (by_size + 1 / (double)diff->rows.len) / 2;
}

/* Turns the sums over a side's runs into the values that are compared. */
static void take_means(struct diff *diff, struct diff_row *row)
{
	const struct diff_row *total = &diff->events.items[row->event].total;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct estimate *of = &row->of[side], share = estimate_share(*of, total->of[side]);
		double runs = (double)diff->runs[side];

		row->shares[side] = share.value;
		if (diff->options.normalize && !diff->of_counts)
			*of = (struct estimate){ 100 * share.value, 1e4 * share.variance };
		else
			*of = (struct estimate){ of->value / runs, of->variance / (runs * runs) };
	}
}

static void decide_verdict(struct diff *diff, struct diff_row *row, double z)
{
	double margin = z * sqrt(row->of[SIDE_OLD].variance + row->of[SIDE_NEW].variance);

	/* The spread includes the sampling noise, but a few runs can agree by chance. */
	if (diff_knows_spread(diff))
		margin = fmax(margin,
			      spread_margin(row->spreads, diff->runs, error_rate_of(diff, row)));
	row->change = row->of[SIDE_NEW].value - row->of[SIDE_OLD].value;
	row->interval = (struct interval){ row->change - margin, row->change + margin };
	row->verdict = row->interval.low > 0  ? CHANGE_MORE :
		       row->interval.high < 0 ? CHANGE_LESS :
						CHANGE_NOISE;
}

static int compare_rows(const void *a, const void *b)
{
	const struct diff_row *x = a, *y = b;

	return COMPARE(x->event, y->event)			 ?:
		       COMPARE(y->is_total, x->is_total)	 ?:
		       COMPARE(!x->verdict, !y->verdict)	 ?:
		       COMPARE(fabs(y->change), fabs(x->change)) ?:
		       memcmp(&x->facts, &y->facts, sizeof(x->facts));
}

struct error *diff_build(struct diff *diff, uint64_t by)
{
	const struct recording *old = diff->sides[SIDE_OLD]->recording,
			       *new = diff->sides[SIDE_NEW]->recording;

	diff->of_counts = old->counts.len && new->counts.len &&
			  (recording_only_counts(old) || recording_only_counts(new));
	for (enum side side = 0; side < SIDE_COUNT; side++)
		TRY(count_runs(diff->sides[side], &diff->runs[side]));
	if (by & BIT(FIELD_REPEAT))
		return error_remedy(error_usage("diff does not support --by repeat"),
				    "Compare two runs with --old repeat:1 --new repeat:2.");
	if (diff->options.fail_above >= 0)
		TRY(gate_check_sides(diff));
	TRY(diff->of_counts ? compare_counts(diff) : compare_samples(diff, by));
	note_lengths(diff);
	vec_for_each(event, &diff->events) {
		struct diff_row *total = vec_push(&diff->rows, event->total);

		for (enum field field = 0; field < FIELD_COUNT; field++)
			total->facts.of[field] = NO_VALUE;
		if (diff->options.normalize && !diff->of_counts)
			event->unit = "%";
	}
	double z = critical_value(diff->rows.len);

	vec_for_each(row, &diff->rows) {
		take_means(diff, row);
		decide_verdict(diff, row, z);
	}
	vec_sort(&diff->rows, compare_rows);
	if (diff->options.fail_above >= 0)
		gate_judge(diff);
	return NULL;
}

void diff_deinit(struct diff *diff)
{
	hash_deinit(&diff->events);
	vec_deinit(&diff->rows);
	stack_tree_deinit(&diff->stacks);
}
