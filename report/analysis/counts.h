/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns event counts into rows with rates and ratios. Multiplexed counts are scaled up. */
#ifndef OVPROF_REPORT_ANALYSIS_COUNTS_H
#define OVPROF_REPORT_ANALYSIS_COUNTS_H

#include "base/arena.h"
#include "base/options.h"
#include "report/query/statistics.h"
#include "store/count_sum.h"

/* A row is an event or a metric. Members that do not apply are NAN. */
struct count_row {
	int64_t time; /* from the start of counting to the end of this interval */
	int32_t cpu;
	const char *pmu;	 /* if rows are by PMU */
	const char *name, *unit; /* the unit of a metric is "ratio" */
	bool has_own_unit;	 /* such as Joules, which its name does not imply */
	bool is_whole;		 /* its value is a whole number */
	double value;		 /* scaled */
	double raw;
	double counted; /* the percentage of the time that it had a counter */
	double per_second, per_million_cycles;
	double time_percent; /* for an event that counts cycles in some state */
	double deviation;    /* in the means of several runs: the standard deviation of `value` */
};

typedef VEC(struct count_row) count_rows;

/* A ratio of two sums of events. Each sum is a mask of event positions. */
struct metric {
	const char *name;
	uint64_t above, below;
	bool on_same_cores; /* the denominator uses only the cores that count the numerator */
};

struct metrics {
	VEC(struct metric) list;
	struct arena names;
};

/*
 * Parses NAME=A/B. Instructions per cycle, the topdown shares and the DMA service time are added
 * automatically.
 */
struct error *metrics_parse(struct metrics *metrics, const word_list *texts,
			    const struct event_info *events, size_t nr_events);
void metrics_deinit(struct metrics *metrics);

/* Whether this event is the clock that other events are measured against. */
bool event_counts_cycles(const struct event_info *event);

struct count_table {
	const struct event_info *events;
	size_t nr_events;
	const struct metrics *metrics;
	bool by_pmu; /* the parts of an event get rows of their own */
};

/* @counts are by CPU and then by event. */
void count_rows_add(count_rows *rows, const struct count_table *table, const struct count *counts,
		    size_t nr_counts);

/* The means of the rows of repeated runs. A zeroed struct is empty. */
struct count_means {
	count_rows rows;
	size_t runs;
	VEC(struct spread) spreads; /* by row */
	struct arena names;
};

/* Fails if @rows, which are those of one more run, are not the same rows as before. */
struct error *count_means_add(struct count_means *means, const count_rows *rows);
void count_means_deinit(struct count_means *means);

#endif
