/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why stacks were truncated, and what to do about each reason. */
#ifndef OVPROF_REPORT_ANALYSIS_TRUNCATION_H
#define OVPROF_REPORT_ANALYSIS_TRUNCATION_H

#include "report/query/query.h"

struct truncation {
	enum stack_end end;
	uint64_t samples;
	double percent; /* by weight */
};

/* One for each reason that occurs, largest first. A zeroed one is empty. */
typedef VEC(struct truncation) truncations;

void truncations_add(truncations *list, enum stack_end end, uint64_t samples, double percent);
/* A sentence or two that give the reason and the remedy. */
const char *truncation_advice(enum stack_end end);
/*
 * If many stacks are truncated, adds a note that points to `ovprof info`. @result must be by stack.
 */
void explain_truncated(const struct profile *profile, const struct result *result);

#endif
