/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a query on a fleet. The server filters and groups the rows, but ovprof matches globs, so
 * that they mean the same as for a file. It asks the server for a column's distinct values, and
 * sends back the values that match.
 */
#ifndef OVPROF_REPORT_FLEET_QUERY_H
#define OVPROF_REPORT_FLEET_QUERY_H

#include "report/query/query.h"
#include "store/fleet/http.h"

/* For query_run(). Adds the rows unsorted, and leaves the totals to the caller. */
struct error *fleet_query_run(struct http *http, struct profile *profile, const struct query *query,
			      uint64_t by, struct result *ret);

#endif
