/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plain counts as rows: scaled where counters were multiplexed, with their rates and ratios. */
#ifndef OVPROF_REPORT_ANALYSIS_COUNTS_H
#define OVPROF_REPORT_ANALYSIS_COUNTS_H

#include "base/arena.h"
#include "base/options.h"
#include "store/model.h"

/* The counts of one event over its parts, CPUs or intervals. A zeroed one is empty. */
struct count_sum {
	double raw;
	double scaled; /* of those that had a counter at all, in the event's unit */
	double enabled, running;
	double starved; /* the part of `enabled` that belongs to those that never had one */
};

/* Each count is scaled on its own, as one kind of core may be multiplexed more than another. */
void count_sum_add(struct count_sum *sum, const struct event_info *event,
		   const struct count *count);
/* As if it had had a counter all the time. One that never had is NAN, which is not zero. */
double count_sum_value(const struct count_sum *sum);
double count_sum_counted_percent(const struct count_sum *sum);

/* A row is an event or a metric. What it does not have is NAN. */
struct count_row {
	int64_t time; /* of its end, from the start */
	int32_t cpu;
	const char *pmu;	 /* if rows are by PMU */
	const char *name, *unit; /* the unit of a metric is "ratio" */
	bool has_own_unit;	 /* such as Joules, which its name does not imply */
	bool is_whole;		 /* its value is a whole number */
	double value;		 /* scaled */
	double raw;
	double counted; /* the percentage of the time that it had a counter */
	double per_second, per_million_cycles;
	double time_percent; /* for an event that counts some of the cycles */
};

typedef VEC(struct count_row) count_rows;

/* A ratio of two sums of events, which are masks of their positions. */
struct metric {
	const char *name;
	uint64_t above, below;
	bool on_same_cores; /* only the cores that count what is above are taken below */
};

struct metrics {
	VEC(struct metric) list;
	struct arena names;
};

/* From NAME=A/B. Instructions per cycle, topdown's shares and the DMA service time come by
 * themselves. */
struct error *metrics_parse(struct metrics *metrics, const word_list *texts,
			    const struct event_info *events, size_t nr_events);
void metrics_deinit(struct metrics *metrics);

/* Whether it is the clock that other events are measured against. */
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

#endif
