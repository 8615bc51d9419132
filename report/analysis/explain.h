/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Explains why a report is empty or incomplete, such as a filter that matches nothing or samples
 * that have no name.
 */
#ifndef OVPROF_REPORT_ANALYSIS_EXPLAIN_H
#define OVPROF_REPORT_ANALYSIS_EXPLAIN_H

#include "report/query/query.h"

/*
 * If the filter matched nothing, fails and lists the values that exist. Adds a note for samples
 * that lack a field that the filter tests.
 */
struct error *explain_filter(struct profile *profile, const struct result *result);
/* The same for @count profiles that share their notes, with one sum of the samples in each note. */
struct error *explain_filters(struct profile *const *profiles, const struct result *results,
			      size_t count);
/* Says which term matches nothing, where symbol: selects among all the functions on the stacks. */
struct error *explain_no_function(struct profile *profile);
/* Adds a note such as "5% FINDING. To see why: ovprof info". */
void refer_to_info(const struct profile *profile, double percent, const char *finding);
/* If many samples have no name, adds a note that points to `ovprof info`. */
void explain_unnamed(struct profile *profile, const struct result *result);

/*
 * The same for lines. The result must be grouped by line. The note names the image that lacks the
 * most.
 */
void explain_missing_lines(struct profile *profile, const struct result *result);

/* If a result by line blames the standard library's headers, adds a note that points to -g. */
void explain_header_lines(const struct profile *profile, const struct result *result);
/* If a wall-clock result is mostly waits in the kernel, adds a note that points to --tree. */
void explain_kernel_waits(struct profile *profile, const struct result *result);
/*
 * If Python's interpreter is hot, adds a note on how to see Python's own functions. The result must
 * be grouped by symbol.
 */
void explain_interpreter(struct profile *profile, const struct result *result);
/* Adds a note if no row has a command. The result must be grouped by command. */
void explain_missing_commands(const struct profile *profile, const struct result *result);

#define SHARED_CODE_ADVICE \
	"several functions share its code. To separate them, build without identical code folding (--icf)"

struct unnamed_advice {
	const char *reason, *remedy;
};

extern const struct unnamed_advice unnamed_advice[UNNAMED_COUNT];
/* Adds a note for each filter value that matched nothing, which is often a typing error. */
void explain_idle_values(const struct profile *profile);
/*
 * Adds a note if no sample has callers. The result must be by stack, and @ignored must be its
 * query's.
 */
void explain_no_stacks(struct profile *profile, const struct result *result, uint64_t ignored);

#endif
