// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/sql.h"

#include <sys/resource.h>

#include "base/text/format.h"

#define BUSY_TIMEOUT_MS 3000

void sql_fail(struct sql *sql, struct error *err)
{
	sql->err = error_first(sql->err, err);
}

/* SQLite often loses the errno of a write that fails during a commit. */
static bool may_have_met_size_limit(int errnum, uint64_t *limit_ret)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) < 0)
		return false;
	*limit_ret = limit.rlim_cur;
	return limit.rlim_cur != RLIM_INFINITY && (!errnum || errnum == EFBIG);
}

static void fail(struct sql *sql)
{
	int code = sqlite3_errcode(sql->db), errnum = sqlite3_system_errno(sql->db);
	uint64_t limit;

	if (code == SQLITE_IOERR && may_have_met_size_limit(errnum, &limit)) {
		sql_fail(
			sql,
			error_remedy(
				error_new(
					"cannot write %s: it has reached the file size limit of %s",
					sql->name, format_size(limit).text),
				"Raise the limit with 'ulimit -f'."));
		return;
	}
	struct error *err = error_new("%s: %s", sql->name, sqlite3_errmsg(sql->db));

	if (code == SQLITE_FULL)
		err = error_remedy(err, "Free some space, or write elsewhere with -o.");
	else if (code == SQLITE_CORRUPT)
		err = error_remedy(err,
				   "If this is a copy, copy it again once recording has ended.");
	else if (errnum && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
		err = error_remedy(err, "The system said: %s.", strerror(errnum));
	sql_fail(sql, err);
}

struct error *sql_check(struct sql *sql)
{
	return take(sql->err);
}

struct error *sql_open(struct sql *sql, const char *location, const char *name, int flags)
{
	/*
	 * Keeping statistics takes a lock for every allocation. Once SQLite is in use, this fails.
	 */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	*sql = (struct sql){ .name = name };
	if (sqlite3_open_v2(location, &sql->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
		fail(sql);
		return sql_check(sql);
	}
	/* A recording from a stranger is only data. */
	sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(sql->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(sql->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(sql->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_drop_modules(sql->db, (const char *[]){ "json_each", NULL });
	sqlite3_busy_timeout(sql->db, BUSY_TIMEOUT_MS);
	return NULL;
}

void sql_close(struct sql *sql)
{
	vec_for_each(statement, &sql->statements)
		sqlite3_finalize(statement->stmt);
	hash_deinit(&sql->statements);
	sqlite3_close(take(sql->db));
	error_destroy(take(sql->err));
}

void sql_script(struct sql *sql, const char *text)
{
	if (!sql->err && sqlite3_exec(sql->db, text, NULL, NULL, NULL) != SQLITE_OK)
		fail(sql);
}

static int bind_value(sqlite3_stmt *stmt, int position, const struct sql_value *value)
{
	switch (value->type) {
	case SQLITE_INTEGER:
		return sqlite3_bind_int64(stmt, position, value->number);
	case SQLITE_FLOAT:
		return sqlite3_bind_double(stmt, position, value->real);
	case SQLITE_TEXT:
		return sqlite3_bind_text(stmt, position, value->data, -1, SQLITE_STATIC);
	case SQLITE_BLOB:
		return sqlite3_bind_blob64(stmt, position, value->data, value->number,
					   SQLITE_STATIC);
	default:
		return sqlite3_bind_null(stmt, position);
	}
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, const struct sql_value *values)
{
	if (sql->err)
		return NULL;
	sqlite3_stmt **stmt = &hash_get(&sql->statements, text)->stmt;
	int status = *stmt ? SQLITE_OK : sqlite3_prepare_v2(sql->db, text, -1, stmt, NULL);

	sqlite3_reset(*stmt);
	for (int i = 0; status == SQLITE_OK && values && values[i].type; i++)
		status = bind_value(*stmt, i + 1, &values[i]);
	if (status != SQLITE_OK)
		fail(sql);
	return *stmt;
}

bool sql_next(struct sql *sql, sqlite3_stmt *stmt)
{
	int status = sql->err ? SQLITE_DONE : sqlite3_step(stmt);

	if (status == SQLITE_ROW)
		return true;
	if (status != SQLITE_DONE)
		fail(sql);
	sqlite3_reset(stmt);
	return false;
}

int64_t sql_value_of(struct sql *sql, const char *text, const struct sql_value *values)
{
	sqlite3_stmt *stmt = sql_query(sql, text, values);
	int64_t value = sql_next(sql, stmt) ? sql_int(stmt, 0) : 0;

	sqlite3_reset(stmt);
	return value;
}

int64_t sql_run(struct sql *sql, const char *text, const struct sql_value *values)
{
	sql_value_of(sql, text, values);
	return sqlite3_last_insert_rowid(sql->db);
}

bool sql_has_table(struct sql *sql, const char *name)
{
	return sql_value_of(sql, "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?",
			    SQL_VALUES(SQL_TEXT(name)));
}
