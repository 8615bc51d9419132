// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/gate.h"

#include <math.h>

#include "report/analysis/gaps.h"

#define SHARE_THAT_GATES 0.01

/* The percentage of a side that may be missing. More could hide the growth that is looked for. */
static double tolerance(const struct diff *diff)
{
	return MAX(diff->options.fail_above, 1);
}

/* Part of a run does less work than all of it, so would pass. */
static struct error *check_whole(struct profile *profile)
{
	vec_for_each(run, &profile->recording->runs) {
		if (run->info.complete || profile->filter.times.len ||
		    !profile_selects_run(profile, &run->info))
			continue;
		struct error *err =
			error_new("%s is %s", profile->recording->path, profile_state(profile));

		if (run->repeat)
			return error_remedy(
				err,
				"--fail-above needs runs that ended cleanly. Add repeat-exclude:%u.",
				run->repeat);
		return error_remedy(
			err,
			"--fail-above needs runs that ended cleanly, or a time: range within them.");
	}
	return NULL;
}

/* Frozen time that is alike on both sides lowers both totals alike. */
static struct error *check_frozen(const struct diff *diff)
{
	double old = profile_frozen_percent(diff->sides[SIDE_OLD]),
	       new = profile_frozen_percent(diff->sides[SIDE_NEW]);
	double error = 100 * (MAX(100 - old, 100 - new) / MIN(100 - old, 100 - new) - 1);

	if (!diff->options.normalize && error > tolerance(diff))
		return error_remedy(
			error_new(
				"the counters were frozen for %.1f%% of the old side and %.1f%% of the new side, which differ too much for --fail-above",
				old, new),
			"Record both at the same, lower rate, or compare the exact totals of 'ovprof count -o'.");
	return NULL;
}

struct error *gate_check_sides(const struct diff *diff)
{
	array_for_each(side, diff->sides) {
		double missing = profile_missing_percent(*side);

		TRY(check_whole(*side));
		if (diff->of_counts || missing <= tolerance(diff))
			continue;
		_cleanup_free_ char *losses = profile_describe_losses(*side);

		return error_remedy(error_new("too much of %s is missing for --fail-above: %s",
					      (*side)->recording->path, losses),
				    "Record again at a lower rate.");
	}
	return check_frozen(diff);
}

static void note_frozen(struct profile *profile)
{
	double percent = profile_frozen_percent(profile);
	_cleanup_free_ char *time = isnan(percent) ? xstrdup("an unknown time") :
						     xasprintf("%.2f%% of the time", percent);

	if (profile_losses(profile).frozen)
		note(profile->notes,
		     "the totals of %s are lower bounds, as its counters were frozen for %s. The gate cannot see a change in that time; 'ovprof count -o' saves exact totals",
		     profile->recording->path, time);
}

/* A pass is worth little if the runs vary by more than the limit. */
static void note_undecided(const struct diff *diff)
{
	vec_for_each(row, &diff->rows) {
		double most = diff_percent(row, row->interval.high);

		if (row->is_total && !row->verdict && most > diff->options.fail_above)
			note(diff->sides[SIDE_NEW]->notes,
			     "these runs cannot rule out that %s grew by up to %.1f%%; more or longer runs would narrow that",
			     diff->events.items[row->event].info[SIDE_NEW]->name, most);
	}
}

void gate_judge(struct diff *diff)
{
	vec_for_each(row, &diff->rows) {
		bool matters = row->is_total || MAX(row->shares[SIDE_OLD], row->shares[SIDE_NEW]) >=
							SHARE_THAT_GATES;

		row->fails = matters && row->verdict == CHANGE_MORE &&
			     row->change > row->of[SIDE_OLD].value * diff->options.fail_above / 100;
		diff->failures += row->fails;
	}
	array_for_each(side, diff->sides)
		note_frozen(*side);
	if (!diff_knows_spread(diff))
		note(diff->sides[SIDE_NEW]->notes,
		     "with one run on each side, the gate cannot know the spread between runs, so a busy machine can fail it; use 'ovprof %s --repeat 10'",
		     diff->of_counts ? "count" : "record");
	else if (!diff->failures)
		note_undecided(diff);
}
