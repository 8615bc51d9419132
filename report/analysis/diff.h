/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What changed between two profiles, and whether that is more than noise. */
#ifndef OVPROF_REPORT_ANALYSIS_DIFF_H
#define OVPROF_REPORT_ANALYSIS_DIFF_H

#include "report/analysis/counts.h"
#include "report/query/query.h"

struct diff_options {
	bool normalize;
	bool by_path; /* a row is a call path, with all the weight below it; see call_paths.h */
	double fail_above; /* a percentage, or below 0 for no gate */
};

enum change {
	CHANGE_NOISE,
	CHANGE_MORE,
	CHANGE_LESS,
};

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT
};

struct diff_row {
	struct facts facts; /* in the new profile's strings */
	uint32_t event;
	uint32_t stack; /* with `by_path`: in the diff's `stacks` */
	bool is_total;
	uint64_t samples[SIDE_COUNT];
	/* The mean weight of a run; with `normalize`, a percentage or a rate. */
	struct estimate of[SIDE_COUNT];
	struct spread spreads[SIDE_COUNT]; /* of that value over the side's runs */
	double shares[SIDE_COUNT];	   /* of its event, from 0 to 1 */
	double change;
	struct interval interval; /* of the change; the confidence level covers all rows at once */
	enum change verdict;
	bool fails;
};

struct diff_event {
	uint64_t key; /* its name */
	const struct event_info *info[SIDE_COUNT];
	struct diff_row total;
	const char *unit; /* of the values */
};

struct diff {
	struct profile *sides[SIDE_COUNT];
	struct diff_options options;
	bool of_counts;		 /* it compares exact counts, which have totals only */
	size_t runs[SIDE_COUNT]; /* the repeats that are selected; 1 if there are none */
	HASH_TABLE(struct diff_event) events;
	VEC(struct diff_row)
	rows; /* for each event: its total, then significant changes, largest first */
	size_t failures;
	/* With `by_path`: the stacks of both sides, and how many rows the average sample is in. */
	struct stack_tree stacks;
	double paths_per_sample;
};

/* Set the sides and the options first. Fails if the two cannot be compared. */
struct error *diff_build(struct diff *diff, uint64_t by);
void diff_deinit(struct diff *diff);

/* Whether the intervals allow for the spread between runs, and not only for sampling noise. */
static inline bool diff_knows_spread(const struct diff *diff)
{
	return diff->runs[SIDE_OLD] > 1 || diff->runs[SIDE_NEW] > 1;
}

extern const char *const change_names[];

/* An amount as a percentage of the row's old value, or NAN if that is 0. */
double diff_percent(const struct diff_row *row, double amount);

#endif
