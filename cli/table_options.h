/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of the verbs that print a table of rows. */
#ifndef OVPROF_CLI_TABLE_OPTIONS_H
#define OVPROF_CLI_TABLE_OPTIONS_H

#include "report/formats/format.h"

#define DEFAULT_LIMIT 25

struct table_options {
	word_list by;
	const char *format, *limit;
};

extern const struct option_spec table_option_specs[];

/* @usual_keys is the default for --by. */
struct error *table_options_apply(const struct table_options *options, const char *usual_keys,
				  struct view *view, const struct format **ret);

/* A number, or "all" or 0 for SIZE_MAX. NULL leaves *@ret as it is. */
struct error *parse_limit(const char *option, const char *text, size_t *ret);

/*
 * The text format applies a view's row limit itself. For other formats, this counts each event's
 * rows.
 */
struct row_quota {
	size_t limit, taken;
	uint32_t event;
};

bool row_quota_take(struct row_quota *quota, uint32_t event);

#endif
