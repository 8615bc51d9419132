/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a user's own SQL statement on an open recording. The statement can only read: it cannot
 * change this file, attach or create another, or load code.
 */
#ifndef OVPROF_STORE_USER_QUERY_H
#define OVPROF_STORE_USER_QUERY_H

#include "store/recording.h"
#include "store/sql.h"

/* A zeroed one may be passed to user_query_deinit(). */
struct user_query {
	struct recording *recording;
	sqlite3_stmt *row;
	bool has_row; /* `row` holds one that user_query_next() has not returned yet */
	buffer hex;
	bool has_ended, was_refused;
	struct error *err; /* a virtual table may set this, and then fail */
};

/* Makes @module the table @name, which hides any table of that name in the file. */
struct error *user_query_add_table(struct recording *recording, const char *name,
				   const sqlite3_module *module, void *data);

/* Runs @text as far as its first row, so that most errors come before any output. */
struct error *user_query_start(struct user_query *query, struct recording *recording,
			       const char *text);
/* Moves to the next row. After the last, `err` says whether the statement failed. */
bool user_query_next(struct user_query *query);
void user_query_deinit(struct user_query *query);

static inline int user_query_width(const struct user_query *query)
{
	return sqlite3_column_count(query->row);
}

static inline const char *user_query_name(const struct user_query *query, int column)
{
	return sqlite3_column_name(query->row, column);
}

struct user_value {
	const char *text; /* NULL is SQL's, and a blob is in hex */
	bool is_number;	  /* a finite one */
};

/* A value of the current row. It is valid until the next call. */
struct user_value user_query_value(struct user_query *query, int column);

#endif
