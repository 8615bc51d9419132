/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Samples as OProfile presents them. There is a row for each application, image and symbol, and a
 * column for each event and for each separated CPU or thread.
 */
#ifndef OVPROF_REPORT_FORMATS_OPROFILE_TABLE_H
#define OVPROF_REPORT_FORMATS_OPROFILE_TABLE_H

#include "report/query/query.h"

struct op_separation {
	bool libraries, cpus, threads;
};

struct op_request {
	struct op_separation separate;
	/* Globs. An empty list matches all. */
	string_list images, excluded_images, libraries, symbols, excluded_symbols;
	bool own_image_only;
	bool cpus_are_vcpus;
	bool details; /* for each address */
	bool lines;
	/* If this is set, it is called for each sample that the table includes. */
	void (*each)(const struct visit *visit, void *data);
	void *data;
};

void op_request_deinit(struct op_request *request);

struct op_column {
	struct op_column_key {
		uint64_t event, cpu,
			tid; /* a position in the result's events, and numbers or NO_VALUE */
	} key;
	uint64_t total;	       /* of the rows */
	uint64_t global_total; /* including the symbols that were filtered out */
};

/* Weights, by column. Columns past the end are 0. */
typedef VEC(uint64_t) op_counts;

static inline uint64_t op_count(const op_counts *counts, size_t column)
{
	return column < counts->len ? counts->items[column] : 0;
}

struct op_place {
	uint64_t address;
	const char *file; /* or NULL */
	uint32_t line;
};

struct op_detail {
	struct op_place place;
	op_counts counts;
};

struct op_row {
	struct op_key {
		const char *app, *image, *symbol; /* interned; `symbol` may be NULL */
	} key;
	struct op_place place;
	op_counts counts;
	VEC(struct op_detail) details; /* by address */
	/*
	 * For a diff: the row's share of the old profile, or 0, and whether only the old profile
	 * has the row.
	 */
	double old_share;
	bool gone;
};

struct op_table {
	struct profile *profile;
	struct result result;
	HASH_TABLE(struct op_column) columns;
	HASH_TABLE(struct op_row) rows; /* by the first column, the greatest first */
	HASH_TABLE(struct { const char *key; })
	processes, images;	   /* of the rows, as ovprof names them */
	bool has_apps, has_images; /* there are several apps; some image differs from its app */
};

struct error *op_table_build(struct profile *profile, const struct op_request *request,
			     struct op_table *ret);
void op_table_deinit(struct op_table *table);
/* Makes @table the difference from @old, in its first column. */
void op_table_subtract(struct op_table *table, const struct op_table *old);

/* The rows of each application, or of each image, and their sum. */
typedef HASH_TABLE(struct op_group {
	const char *key;
	VEC(const struct op_row *) rows;
	op_counts counts;
}) op_groups;

void op_groups_add(op_groups *groups, const char *key, const struct op_row *row);
void op_groups_deinit(op_groups *groups);

/*
 * OProfile's periods are fixed, so programs that read its output compute shares from sample counts.
 * If the period varies, this converts @weight to a number of samples of the mean period.
 */
uint64_t op_samples(const struct op_table *table, size_t column, uint64_t weight);
uint64_t op_period(const struct event_total *event);

bool op_symbol_matches(const string_list *globs, const char *name);
/* The start of each function that the recording names. */
typedef HASH_TABLE(struct op_start {
	struct {
		const char *image, *symbol;
	} key;
	uint32_t function;
}) op_starts;

void op_find_starts(struct profile *profile, op_starts *ret);
struct op_place op_start_of(struct profile *profile, const op_starts *starts, const char *image,
			    const char *symbol, bool lines);

#endif
