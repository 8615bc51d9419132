/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The virtual tables `samples` and `frames`, through which a user's SQL reads the query engine. A
 * statement reads only the chunks that its conditions on times and ids allow, and works out only
 * the columns that it names.
 */
#ifndef OVPROF_REPORT_SQL_TABLES_H
#define OVPROF_REPORT_SQL_TABLES_H

#include "report/sql/batches.h"
#include "store/user_query.h"

/* It must not move. A zeroed one may be passed to sample_query_deinit(). */
struct sample_query {
	struct user_query query;
	struct batches batches;
};

/* Like user_query_start(), with the two tables. Only one such query can run on a profile. */
struct error *sample_query_start(struct sample_query *query, struct profile *profile,
				 const char *text);
void sample_query_deinit(struct sample_query *query);

#endif
