/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A query, put to a recording. What can be known of an event, a context or a frame is worked out
 * once for each, so a sample costs a few array lookups and one addition. Where the stored totals
 * have all the fields in use, the samples are not read at all.
 */
#ifndef OVPROF_REPORT_FILE_QUERY_H
#define OVPROF_REPORT_FILE_QUERY_H

#include "report/query/query.h"

/* For query_run(). Adds rows in no order, and leaves the totals to the caller. */
struct error *file_query_run(struct profile *profile, const struct query *query, uint64_t by,
			     struct result *ret);

#endif
