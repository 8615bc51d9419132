/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Confidence intervals for sampled totals. Samples are assumed to be independent, so the variance
 * of a sum of weights is the sum of their squares. Repeated runs also show how much a total varies
 * from one run to the next.
 */
#ifndef OVPROF_REPORT_QUERY_STATISTICS_H
#define OVPROF_REPORT_QUERY_STATISTICS_H

#include "base/util.h"

/* The chance of any false alarm in one report. */
#define ERROR_RATE 0.05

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

/* The values of one quantity in repeated runs. A run in which it is 0 need not be added. */
struct spread {
	double sum, squares;
};

static inline void spread_add(struct spread *spread, double value)
{
	spread->sum += value;
	spread->squares += value * value;
}

/* The variance of one run's value. There must be at least two @runs. */
double spread_variance(struct spread spread, size_t runs);

/* The value that Student's t exceeds, in either direction, with the probability @error_rate. */
double student_critical_value(double freedom, double error_rate);

/*
 * Half the width of Welch's interval for the difference between two means. At least one of them
 * must be of several runs. A single run is assumed to vary as much as the other side's runs.
 */
double spread_margin(const struct spread spreads[2], const size_t runs[2], double error_rate);

#endif
