/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How far a sampled total can be from the truth. Samples are taken to arrive independently, so the
 * variance of a sum of weights is the sum of their squares.
 */
#ifndef OVPROF_REPORT_QUERY_STATISTICS_H
#define OVPROF_REPORT_QUERY_STATISTICS_H

#include "base/util.h"

struct estimate {
	double value, variance;
};

struct interval {
	double low, high;
};

/* How many standard errors keep @comparisons intervals all right, 95 times in 100. */
double critical_value(size_t comparisons);

/* What share of @whole its @part is, from 0 to 1. */
struct estimate estimate_share(struct estimate part, struct estimate whole);

/* Wilson's 95% interval for that share, which holds near 0 and 1 too. */
struct interval share_interval(struct estimate part, struct estimate whole);

#endif
