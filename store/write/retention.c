// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/write/retention.h"

#include "store/schema.h"

/* Each such part of the size limit allows one row of deleted_segments, of some 60 bytes. */
#define SIZE_PER_DELETED_SEGMENT 4096

#define RUNS_OF(session) \
	"(SELECT r.id FROM runs r JOIN sessions s ON s.id = session WHERE name = " session ")"
#define CURRENT_RUNS RUNS_OF("'" CURRENT_SESSION "'")

static void drop_segment(struct sql *sql, int64_t id)
{
	const struct sql_value *values = SQL_VALUES(SQL_INT(id));

	sql_script(sql, schema_deleted_segments);
	sql_run(sql,
		"INSERT INTO deleted_segments SELECT g.id, start_time - start_clock, host, s.name,"
		"  min(first_time), max(last_time), sum(samples)"
		" FROM segments g JOIN runs r ON r.id = run JOIN sessions s ON s.id = session"
		"  JOIN chunks ON segment = g.id WHERE g.id = ? GROUP BY g.id",
		values);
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
	if (sql_has_table(sql, "cpu_times"))
		sql_script(sql, "DELETE FROM cpu_times WHERE run NOT IN (SELECT id FROM runs)");
	if (sql_has_table(sql, "origins"))
		sql_script(sql, "DELETE FROM origins WHERE run NOT IN (SELECT id FROM runs)");
}

/* Deletes everything else that the current session has from before @time, which has no samples. */
static void start_at(struct sql *sql, int64_t time, int64_t live_run)
{
	const struct sql_value *values = SQL_VALUES(SQL_INT(time));

	sql_run(sql,
		"DELETE FROM runs WHERE end_time < ? AND id != ? AND id IN " CURRENT_RUNS
		" AND id NOT IN (SELECT run FROM segments)",
		SQL_VALUES(SQL_INT(time), SQL_INT(live_run)));
	sql_run(sql,
		"UPDATE runs SET start_clock = start_clock + ?1 - start_time, start_time = ?1"
		" WHERE start_time < ?1 AND id IN " CURRENT_RUNS,
		values);
	sql_run(sql, "DELETE FROM losses WHERE last_time < ? AND run IN " CURRENT_RUNS, values);
	sql_run(sql,
		"DELETE FROM counts WHERE first_time < ? AND event IN"
		" (SELECT id FROM events WHERE run IN " CURRENT_RUNS ")",
		values);
	drop_what_has_no_run(sql);
}

static uint64_t bytes_in_use(struct sql *sql)
{
	return (sql_value_of(sql, "PRAGMA page_count", NULL) -
		sql_value_of(sql, "PRAGMA freelist_count", NULL)) *
	       sql_value_of(sql, "PRAGMA page_size", NULL);
}

static bool is_due(struct sql *sql, int64_t segment, bool is_last, struct retention_limits limits)
{
	return (!is_last && bytes_in_use(sql) > limits.size) ||
	       sql_value_of(sql, "SELECT max(last_time) FROM chunks WHERE segment = ?",
			    SQL_VALUES(SQL_INT(segment))) < limits.time;
}

bool retention_trim(struct sql *sql, struct retention_limits limits, int64_t live_run)
{
	_cleanup_vec_ VEC(int64_t) ids = {};
	size_t dropped = 0;

	sql_for_each_row(row, sql,
			 "SELECT id FROM segments WHERE run IN " CURRENT_RUNS " ORDER BY id", NULL)
		vec_push(&ids, sql_int(row, 0));
	while (dropped < ids.len && is_due(sql, ids.items[dropped], dropped + 1 == ids.len, limits))
		drop_segment(sql, ids.items[dropped++]);
	if (!dropped && !limits.time)
		return false;
	int64_t oldest = sql_value_of(sql, "SELECT min((SELECT min(first_time) FROM chunks WHERE segment = s.id))"
		" FROM segments s WHERE run IN " CURRENT_RUNS, NULL) ?: limits.time;

	start_at(sql, dropped ? oldest : MIN(oldest, limits.time), live_run);
	if (dropped)
		sql_run(sql,
			"DELETE FROM deleted_segments WHERE id <= (SELECT max(id) FROM deleted_segments) - ?",
			SQL_VALUES(SQL_INT(limits.size / SIZE_PER_DELETED_SEGMENT)));
	return dropped;
}

void retention_drop_session(struct sql *sql, const char *name)
{
	const struct sql_value *values = SQL_VALUES(SQL_TEXT(name));
	int64_t id;

	while ((id = sql_value_of(sql, "SELECT id FROM segments WHERE run IN " RUNS_OF("?"),
				  values)))
		drop_segment(sql, id);
	sql_run(sql, "DELETE FROM runs WHERE id IN " RUNS_OF("?"), values);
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
	if (sql_has_table(sql, "code"))
		sql_script(
			sql,
			"DELETE FROM code WHERE id NOT IN (SELECT code FROM functions WHERE code)");
	sql_script(sql,
		   "DELETE FROM images WHERE id NOT IN (SELECT image FROM functions);"
		   "DELETE FROM domains WHERE id NOT IN"
		   "  (SELECT domain FROM processes UNION SELECT domain FROM images WHERE domain)");
}
