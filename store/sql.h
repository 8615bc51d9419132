/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A thin layer over SQLite, with cached statements, values bound from a list, and sticky errors:
 * after a failure, every call does nothing until sql_check() collects the error.
 */
#ifndef OVPROF_STORE_SQL_H
#define OVPROF_STORE_SQL_H

#include <sqlite3.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/hash_table.h"

struct sql_statement {
	const char *key; /* the address of the statement's text */
	sqlite3_stmt *stmt;
};

struct sql {
	sqlite3 *db;
	const char *name; /* of the file, for messages */
	HASH_TABLE(struct sql_statement) statements;
	struct error *err;
};

struct sql_value {
	int type; /* SQLITE_INTEGER and so on; 0 ends a list */
	int64_t number;
	const void *data;
	double real;
};

/* clang-format off */
#define SQL_INT(n) { .type = SQLITE_INTEGER, .number = (int64_t)(n) }
#define SQL_INT_IF(known, n) { .type = (known) ? SQLITE_INTEGER : SQLITE_NULL, .number = (int64_t)(n) }
#define SQL_REAL_IF(known, x) { .type = (known) ? SQLITE_FLOAT : SQLITE_NULL, .real = (x) }
#define SQL_TEXT(s) { .type = SQLITE_TEXT, .data = (s) }
#define SQL_BLOB(b) { .type = SQLITE_BLOB, .number = (int64_t)(b)->len, .data = (b)->items ?: "" }
#define SQL_BYTES(c) { .type = SQLITE_BLOB, .number = (int64_t)(c).size, .data = (c).data ?: (const uint8_t *)"" }
/* clang-format on */
#define SQL_VALUES(...) ((const struct sql_value[]){ __VA_ARGS__, {} })

/* @location is a path, or a URI if @flags say so. */
struct error *sql_open(struct sql *sql, const char *location, const char *name, int flags);
void sql_close(struct sql *sql);
struct error *sql_check(struct sql *sql);
void sql_fail(struct sql *sql, struct error *err);

/* Runs several statements that take no values. */
void sql_script(struct sql *sql, const char *text);
/* @text must be a literal. @values may be NULL. */
sqlite3_stmt *sql_query(struct sql *sql, const char *text, const struct sql_value *values);
bool sql_next(struct sql *sql, sqlite3_stmt *stmt);
/* The first column of the first row, or 0. */
int64_t sql_value_of(struct sql *sql, const char *text, const struct sql_value *values);
/* Runs a statement that gives no rows, and returns the id of the last row inserted. */
int64_t sql_run(struct sql *sql, const char *text, const struct sql_value *values);

bool sql_has_table(struct sql *sql, const char *name);

#define sql_for_each_row(row, sql, text, values) \
	for (sqlite3_stmt *row = sql_query(sql, text, values); sql_next(sql, row);)

/* A column that does not exist reads as NULL. This covers columns that a later format added. */
static inline bool sql_is_null(sqlite3_stmt *row, int column)
{
	return column >= sqlite3_column_count(row) ||
	       sqlite3_column_type(row, column) == SQLITE_NULL;
}

static inline const char *sql_text(sqlite3_stmt *row, int column)
{
	return column < sqlite3_column_count(row) ? (const char *)sqlite3_column_text(row, column) :
						    NULL;
}

static inline double sql_real(sqlite3_stmt *row, int column)
{
	return sql_is_null(row, column) ? 0 : sqlite3_column_double(row, column);
}

static inline int64_t sql_int(sqlite3_stmt *row, int column)
{
	return sqlite3_column_int64(row, column);
}

static inline int64_t sql_int_or(sqlite3_stmt *row, int column, int64_t if_null)
{
	return sql_is_null(row, column) ? if_null : sql_int(row, column);
}

static inline struct cursor sql_blob(sqlite3_stmt *row, int column)
{
	const void *data = sqlite3_column_blob(row, column);

	return cursor_over(data, sqlite3_column_bytes(row, column));
}

#endif
