/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Confidence intervals for sampled totals. Samples are assumed to be independent, so the variance
 * of a sum of weights is the sum of their squares.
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

/* The number of standard errors at which @comparisons intervals all hold with 95% confidence. */
double critical_value(size_t comparisons);

/* @part as a share of @whole, from 0 to 1. */
struct estimate estimate_share(struct estimate part, struct estimate whole);

/* Wilson's 95% interval for that share, which is accurate near 0 and 1 too. */
struct interval share_interval(struct estimate part, struct estimate whole);

#endif
