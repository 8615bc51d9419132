// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/retention.h"

#define CURRENT_RUNS                                                                                \
	"(SELECT r.id FROM runs r JOIN sessions s ON s.id = session WHERE name = '" CURRENT_SESSION \
	"')"

static void drop_segment(struct sql *sql, int64_t id)
{
	const struct sql_value *values = SQL_VALUES(SQL_INT(id));

	sql_run(sql, "DELETE FROM chunks WHERE segment = ?", values);
	sql_run(sql, "DELETE FROM totals WHERE segment = ?", values);
	sql_run(sql, "DELETE FROM processes WHERE segment = ?", values);
	sql_run(sql, "DELETE FROM segments WHERE id = ?", values);
}

static void drop_what_has_no_run(struct sql *sql)
{
	sql_script(sql, "DELETE FROM events WHERE run NOT IN (SELECT id FROM runs);"
			"DELETE FROM notes WHERE run NOT IN (SELECT id FROM runs);"
			"DELETE FROM losses WHERE run NOT IN (SELECT id FROM runs);"
			"DELETE FROM counts WHERE event NOT IN (SELECT id FROM events);"
			"DELETE FROM sessions WHERE id NOT IN (SELECT session FROM runs)");
}

/* The session now begins with @segment, and so must all that is said of it. */
static void start_at(struct sql *sql, int64_t segment)
{
	int64_t run = sql_value_of(sql, "SELECT run FROM segments WHERE id = ?",
				   SQL_VALUES(SQL_INT(segment)));
	int64_t time = sql_value_of(sql, "SELECT min(first_time) FROM chunks WHERE segment = ?",
				    SQL_VALUES(SQL_INT(segment)));
	const struct sql_value *values = SQL_VALUES(SQL_INT(run), SQL_INT(time));

	sql_run(sql, "DELETE FROM runs WHERE id < ? AND id IN " CURRENT_RUNS,
		SQL_VALUES(SQL_INT(run)));
	sql_run(sql,
		"UPDATE runs SET start_clock = start_clock + ?2 - start_time, start_time = ?2"
		" WHERE id = ?1 AND start_time < ?2",
		values);
	sql_run(sql, "DELETE FROM losses WHERE run = ? AND last_time < ?", values);
	sql_run(sql,
		"DELETE FROM counts WHERE event IN (SELECT id FROM events WHERE run = ?) AND first_time < ?",
		values);
	drop_what_has_no_run(sql);
}

static uint64_t bytes_in_use(struct sql *sql)
{
	return (sql_value_of(sql, "PRAGMA page_count", NULL) -
		sql_value_of(sql, "PRAGMA freelist_count", NULL)) *
	       sql_value_of(sql, "PRAGMA page_size", NULL);
}

bool retention_trim(struct sql *sql, int64_t time, uint64_t size)
{
	_cleanup_vec_ VEC(int64_t) ids = {};
	size_t kept = 0;

	sql_for_each_row(row, sql,
			 "SELECT id FROM segments WHERE run IN " CURRENT_RUNS " ORDER BY id", NULL)
		vec_push(&ids, sql_int(row, 0));
	while (kept + 1 < ids.len &&
	       (bytes_in_use(sql) > size ||
		sql_value_of(sql, "SELECT max(last_time) FROM chunks WHERE segment = ?",
			     SQL_VALUES(SQL_INT(ids.items[kept]))) < time))
		drop_segment(sql, ids.items[kept++]);
	if (kept)
		start_at(sql, ids.items[kept]);
	return kept;
}

void retention_drop_session(struct sql *sql, const char *name)
{
	int64_t id;

	sql_run(sql, "DELETE FROM runs WHERE session IN (SELECT id FROM sessions WHERE name = ?)",
		SQL_VALUES(SQL_TEXT(name)));
	while ((id = sql_value_of(sql,
				  "SELECT id FROM segments WHERE run NOT IN (SELECT id FROM runs)",
				  NULL)))
		drop_segment(sql, id);
	drop_what_has_no_run(sql);
}

void retention_sweep(struct sql *sql, struct chunk_codec *codec)
{
	_cleanup_vec_ VEC(int64_t) unused = {};
	function_set used = {};
	bool damaged = false;

	sql_for_each_row(row, sql, "SELECT dictionary FROM chunks", NULL)
		damaged |= failed(dictionary_functions(codec, sql_blob(row, 0), &used));
	sql_for_each_row(row, sql, "SELECT id FROM functions", NULL) {
		if (!damaged && !hash_find(&used, sql_int(row, 0)))
			vec_push(&unused, sql_int(row, 0));
	}
	hash_deinit(&used);
	vec_for_each(id, &unused)
		sql_run(sql, "DELETE FROM functions WHERE id = ?", SQL_VALUES(SQL_INT(*id)));
	sql_script(sql,
		   "DELETE FROM images WHERE id NOT IN (SELECT image FROM functions);"
		   "DELETE FROM domains WHERE id NOT IN"
		   "  (SELECT domain FROM processes UNION SELECT domain FROM images WHERE domain)");
}
