/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds up counter values, and corrects them for the time that a multiplexed event had no counter.
 */
#ifndef OVPROF_STORE_COUNT_SUM_H
#define OVPROF_STORE_COUNT_SUM_H

#include "base/vec.h"
#include "store/model.h"

/* The counts of one event over its parts, CPUs or intervals. A zeroed struct is empty. */
struct count_sum {
	double raw;
	double scaled; /* the sum of the counts that ran at all, in the event's unit */
	double enabled, running;
	double starved; /* the part of `enabled` from counts that never ran */
};

/* Each count is scaled on its own, as one kind of core may be multiplexed more than another. */
void count_sum_add(struct count_sum *sum, const struct event_info *event,
		   const struct count *count);
/* The estimated count without multiplexing. If the event never ran, this is NAN and not zero. */
double count_sum_value(const struct count_sum *sum);
double count_sum_counted_percent(const struct count_sum *sum);
/*
 * What to multiply the weights of the event's samples by. It is exactly 1 unless the event was
 * multiplexed.
 */
double count_sum_weight_factor(const struct count_sum *sum, const struct event_info *event);

/* How much of one event the passes through a region of firmware took. */
struct region_count {
	const char *region;
	int32_t event, cpu;
	uint64_t passes, sum, least, most;
};

typedef VEC(struct region_count) region_counts;

static inline double region_mean(const struct region_count *count)
{
	return (double)count->sum / (double)count->passes;
}

#endif
