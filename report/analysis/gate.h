/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `diff --fail-above`: which rows fail, and which recordings cannot be judged at all. */
#ifndef OVPROF_REPORT_ANALYSIS_GATE_H
#define OVPROF_REPORT_ANALYSIS_GATE_H

#include "report/analysis/diff.h"

/* Fails if what is missing from a side could decide the result. */
struct error *gate_check_sides(const struct diff *diff);
/* Marks and counts the rows that fail, and notes what the result does not cover. */
void gate_judge(struct diff *diff);

#endif
