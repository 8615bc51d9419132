/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A place is everything that the user has chosen to look at: a page, and the samples that it
 * covers. It is a plain value, so going back restores it by assignment. Its strings belong to the
 * model.
 */
#ifndef OVPROF_CLI_TOP_PLACE_H
#define OVPROF_CLI_TOP_PLACE_H

#include "report/query/field.h"

enum top_page {
	PAGE_TABLE,
	PAGE_CALLS, /* one function's callers and callees */
	PAGE_TREE,
	PAGE_CODE,
};

/*
 * Values of fields as text, or NULL. Unlike facts, they stay valid when a live recording is opened
 * again.
 */
struct top_values {
	const char *of[FIELD_COUNT];
};

/* The page has yet to choose the line on which the cursor starts. */
#define NO_CURSOR SIZE_MAX

struct top_place {
	enum top_page page;

	const char *filter;	/* as the user typed it */
	struct top_values only; /* these are matched literally, in addition */
	bool recent_only;

	/* For the table. */
	const char *grouping; /* as for --by */
	bool by_total;
	bool is_picker; /* choosing a row narrows the previous place */

	/* For the other pages. */
	struct top_values function;
	bool from_leaves;
	uint64_t visit;	      /* a serial number, so that each tree has its own open branches */
	uint64_t cursor_path; /* if not 0: the branch on which a new cursor starts */

	const char *search; /* or NULL */
	size_t cursor, first_shown;
};

static inline bool place_lists_functions(const struct top_place *place)
{
	return streq(place->grouping, "symbol") || streq(place->grouping, "line");
}

#endif
