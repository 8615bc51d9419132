/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A back end is a place that samples are read from, such as a file or a fleet. Reports reach it
 * only through this table of operations. To add one, fill in a struct backend and list it in
 * report/input.c.
 */
#ifndef OVPROF_REPORT_QUERY_BACKEND_H
#define OVPROF_REPORT_QUERY_BACKEND_H

#include "report/query/query.h"
#include "store/fleet/address.h"

/* Opens a perf.data file as a recording. That takes the recorder, so the program supplies it. */
struct importer {
	struct error *(*open)(struct importer *importer, const char *path,
			      const struct symbol_options *symbols, struct recording **ret);
};

struct input_options {
	const char *input, *session_dir;
	bool no_inline;
	struct symbol_options symbols;
	struct fleet_options fleet;
	struct importer *importer; /* or NULL, which refuses perf's files */
};

struct backend {
	const char *title; /* for `ovprof info` */
	/* Each run is one host's session. Otherwise the first run's host stands for all. */
	bool runs_are_hosts;
	/* A query tries the filter on every value, so an unmatched term matches nothing at all. */
	bool filters_locally;

	/* Whether @name, as given to -i, is for this back end. */
	bool (*accepts)(const char *name);
	/*
	 * Sets the profile's recording and filter, and its symbolizer and backend_state if it has
	 * them. profile_close() frees these, even after a failure.
	 */
	struct error *(*open)(struct profile *profile, const char *name,
			      const struct input_options *options, const word_list *specs);
	/* Frees backend_state. May be NULL. */
	void (*close)(struct profile *profile);
	/*
	 * Adds the rows of @query, grouped by the fields in @by, in any order. query_run() then
	 * sorts them and computes the totals.
	 */
	struct error *(*query)(struct profile *profile, const struct query *query, uint64_t by,
			       struct result *ret);
	/* One line about the input, for `ovprof info`. The caller frees it. */
	char *(*describe)(struct profile *profile);
};

#endif
