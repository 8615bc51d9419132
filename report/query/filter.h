/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Filters, which are written TAG:VALUE[,VALUE...]. Different tags combine with AND, and values of
 * the same tag with OR.
 */
#ifndef OVPROF_REPORT_QUERY_FILTER_H
#define OVPROF_REPORT_QUERY_FILTER_H

#include "base/options.h"
#include "report/query/field.h"
#include "report/query/time_range.h"

struct filter_value {
	enum field field;
	bool exclude, literal;
	const char *text;
	bool is_range;
	uint64_t first, last;
	bool was_tried, has_matched;
};

struct filter_time {
	struct time_range range;
	bool exclude;
};

/* A zeroed filter passes everything. */
struct filter {
	VEC(struct filter_value) values;
	VEC(struct filter_time) times;
	uint64_t fields;   /* the fields that it tests */
	uint64_t required; /* the fields for which a sample must match some value */
	char *text;	   /* as typed, or NULL */
	struct arena memory;
};

struct error *filter_parse(struct filter *filter, const word_list *specs,
			   struct time_range recorded);
void filter_deinit(struct filter *filter);

/*
 * If @text is not NULL, makes it the only value that @field may have. It is matched literally, not
 * as a glob.
 */
void filter_narrow(struct filter *filter, enum field field, const char *text);

/*
 * Adds @text to the values that @field may have. It is matched literally, and must outlive the
 * filter.
 */
void filter_allow(struct filter *filter, enum field field, const char *text);

/* As if the user had also typed FIELD-exclude:TEXT. @text must outlive the filter. */
void filter_exclude(struct filter *filter, enum field field, const char *text);

/* Makes the terms for the field @old test @new instead. Both must be numbers. */
void filter_replace_field(struct filter *filter, enum field old, enum field new);

/*
 * Whether @facts pass the terms for the fields in @mask. Also notes in each value whether it has
 * matched.
 */
bool filter_passes(struct filter *filter, const struct string_pool *strings,
		   const struct facts *facts, uint64_t mask);

enum {
	FUNCTION_WANTED = 1,
	FUNCTION_EXCLUDED = 2,
};

/* Which kinds of stack: term match the function @symbol, as a mask of the values above. */
unsigned int filter_match_function(struct filter *filter, const struct string_pool *strings,
				   uint64_t symbol);

bool filter_passes_time(const struct filter *filter, int64_t time);
/* A range that contains every time that passes. */
struct time_range filter_time_bounds(const struct filter *filter);

#endif
