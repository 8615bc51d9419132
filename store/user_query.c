// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/user_query.h"

#include <math.h>

#include "store/schema.h"

static bool is_one_of(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; name && i < count; i++) {
		if (strcaseeq(name, names[i]))
			return true;
	}
	return false;
}

static bool only_reads(int action, const char *first, const char *second)
{
	static const char *const pragmas[] = { "table_info", "table_xinfo", "table_list" };
	static const char *const functions_that_load_code[] = { "load_extension",
								"fts3_tokenizer" };

	switch (action) {
	case SQLITE_SELECT:
	case SQLITE_READ:
	case SQLITE_RECURSIVE:
		return true;
	case SQLITE_FUNCTION:
		return !is_one_of(second, functions_that_load_code,
				  ARRAY_SIZE(functions_that_load_code));
	case SQLITE_PRAGMA:
		return is_one_of(first, pragmas, ARRAY_SIZE(pragmas));
	case SQLITE_UPDATE:
		/*
		 * SQLite asks this when it first meets a function such as json_each(). A real
		 * update fails the check of the whole statement.
		 */
		return streq(first, "sqlite_master");
	default:
		return false;
	}
}

static int authorize(void *data, int action, const char *first, const char *second,
		     const char *database _unused_, const char *view _unused_)
{
	struct user_query *query = data;

	if (only_reads(action, first, second))
		return SQLITE_OK;
	query->was_refused = true;
	return SQLITE_DENY;
}

struct error *user_query_add_table(struct recording *recording, const char *name,
				   const sqlite3_module *module, void *data)
{
	_cleanup_free_ char *module_name = xasprintf("ovprof_%s", name);
	_cleanup_free_ char *create =
		xasprintf("CREATE VIRTUAL TABLE temp.%s USING %s", name, module_name);

	sqlite3_create_module(recording->sql->db, module_name, module, data);
	sql_script(recording->sql, create);
	return sql_check(recording->sql);
}

/* The file's own views are disabled, as they could be anyone's SQL. These take their place. */
static struct error *add_views(struct sql *sql)
{
	_cleanup_free_ char *copy = xstrdup(schema_views);

	for (char *rest = copy, *view; (view = strsep(&rest, ";")) && rest;) {
		_cleanup_free_ char *create = xasprintf("CREATE TEMP %s", strstr(view, "VIEW"));

		sql_script(sql, create);
	}
	return sql_check(sql);
}

static struct error *refusal(void)
{
	return error_remedy(error_usage("sql only reads, so it runs no statement but a query"),
			    "To keep a result, redirect the output of --format csv.");
}

static struct error *explain_failure(struct user_query *query)
{
	const char *message = sqlite3_errmsg(query->recording->sql->db);

	if (query->was_refused)
		return refusal();
	if (sqlite3_errcode(query->recording->sql->db) != SQLITE_ERROR)
		return error_new("cannot query %s: %s", query->recording->path, message);
	return error_remedy(error_usage("the query is not valid: %s", message),
			    "'ovprof sql --help' lists the tables and their columns.");
}

static struct error *prepare(struct user_query *query, const char *text)
{
	sqlite3 *db = query->recording->sql->db;

	while (*text) {
		sqlite3_stmt *statement;

		if (sqlite3_prepare_v2(db, text, -1, &statement, &text) != SQLITE_OK)
			return explain_failure(query);
		if (statement && query->row) {
			sqlite3_finalize(statement);
			return error_usage("sql runs one statement at a time");
		}
		query->row = query->row ?: statement;
	}
	if (!query->row)
		return error_usage("the query is empty");
	/* The authorizer is not asked about VACUUM. */
	return sqlite3_stmt_readonly(query->row) && sqlite3_column_count(query->row) ? NULL :
										       refusal();
}

struct error *user_query_start(struct user_query *query, struct recording *recording,
			       const char *text)
{
	query->recording = recording;
	TRY(add_views(recording->sql));
	sql_script(recording->sql, "PRAGMA query_only = ON");
	TRY(sql_check(recording->sql));
	sqlite3_limit(recording->sql->db, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_set_authorizer(recording->sql->db, authorize, query);
	TRY(prepare(query, text));
	query->has_row = user_query_next(query);
	return take(query->err);
}

bool user_query_next(struct user_query *query)
{
	if (query->has_row) {
		query->has_row = false;
		return true;
	}
	int status = query->has_ended ? SQLITE_DONE : sqlite3_step(query->row);

	if (status != SQLITE_ROW && status != SQLITE_DONE && !query->err)
		query->err = explain_failure(query);
	query->has_ended = status != SQLITE_ROW;
	return !query->has_ended;
}

struct user_value user_query_value(struct user_query *query, int column)
{
	int type = sqlite3_column_type(query->row, column);

	if (type != SQLITE_BLOB) {
		bool is_number = type == SQLITE_INTEGER ||
				 (type == SQLITE_FLOAT && isfinite(sql_real(query->row, column)));

		return (struct user_value){ sql_text(query->row, column), is_number };
	}
	query->hex.len = 0;
	for (struct cursor blob = sql_blob(query->row, column); cursor_left(&blob);)
		buffer_printf(&query->hex, "%02x", cursor_u8(&blob));
	return (struct user_value){ buffer_string(&query->hex), false };
}

void user_query_deinit(struct user_query *query)
{
	sqlite3_finalize(query->row);
	if (query->recording)
		sqlite3_set_authorizer(query->recording->sql->db, NULL, NULL);
	vec_deinit(&query->hex);
	error_destroy(query->err);
}
