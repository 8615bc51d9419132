/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a query on a recording. The filter and the grouping are evaluated once for each event,
 * context and frame, so a sample costs a few array lookups and one addition. If the stored totals
 * have all the fields that the query uses, the samples are not read at all.
 */
#ifndef OVPROF_REPORT_FILE_QUERY_H
#define OVPROF_REPORT_FILE_QUERY_H

#include "report/query/query.h"

/* For query_run(). Adds the rows unsorted, and leaves the totals to the caller. */
struct error *file_query_run(struct profile *profile, const struct query *query, uint64_t by,
			     struct result *ret);

#endif
