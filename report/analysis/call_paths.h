/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lets `diff` compare call paths. A path is the start of some stacks, and its weight is theirs
 * together, like the width of a frame in a flame graph.
 */
#ifndef OVPROF_REPORT_ANALYSIS_CALL_PATHS_H
#define OVPROF_REPORT_ANALYSIS_CALL_PATHS_H

#include "report/query/query.h"

struct path_side {
	struct result *result; /* of a query by stack */
	VEC(uint32_t) sites;   /* for each site of the result, its site in the common tree */
};

/*
 * Replaces each side's rows with a row for each path, whose `stack` is in @common. A path that is
 * tiny on both sides counts only as part of its caller. The row with STACK_WHOLE has all the
 * samples of its facts. Returns how many rows the average sample is in.
 */
double call_paths_build(const struct path_side sides[2], struct stack_tree *common);

#endif
