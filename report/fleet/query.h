/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A query, put to a fleet. The server chooses and groups the rows. Globs keep their one meaning, as
 * the server is asked which values a column has, and is then told those that pass.
 */
#ifndef OVPROF_REPORT_FLEET_QUERY_H
#define OVPROF_REPORT_FLEET_QUERY_H

#include "report/query/query.h"
#include "store/fleet/http.h"

/* For query_run(). Adds rows in no order, and leaves the totals to the caller. */
struct error *fleet_query_run(struct http *http, struct profile *profile, const struct query *query,
			      uint64_t by, struct result *ret);

#endif
