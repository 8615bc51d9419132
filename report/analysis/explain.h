/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Why an answer is less than it might be: a filter that matches nothing, or samples without names.
 */
#ifndef OVPROF_REPORT_ANALYSIS_EXPLAIN_H
#define OVPROF_REPORT_ANALYSIS_EXPLAIN_H

#include "report/query/query.h"

/*
 * Fails, saying what there is, if the filter left nothing. Notes the samples that it could not
 * judge.
 */
struct error *explain_filter(struct profile *profile, const struct result *result);
/* Says which term leaves nothing, and what there is. */
struct error *explain_no_match(struct profile *profile);
/* Points to `ovprof info` if enough samples lack a name for that to matter. */
void explain_unnamed(const struct profile *profile, const struct result *result);

/* Likewise for a result by line, naming the image that lacks the most. */
void explain_missing_lines(const struct profile *profile, const struct result *result);

struct unnamed_advice {
	const char *reason, *remedy;
};

extern const struct unnamed_advice unnamed_advice[UNNAMED_COUNT];
/* Notes the filter's values that have matched nothing, which are often typing errors. */
void explain_idle_values(const struct profile *profile);
/* The result must be by stack, and @ignored as in its query. */
void explain_no_stacks(struct profile *profile, const struct result *result, uint64_t ignored);

#endif
