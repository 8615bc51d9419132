// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/migration.h"

#include "base/limits.h"
#include "store/event_name.h"
#include "store/schema.h"

/* New columns go last, so that a reader finds the others in the same places in every format. */
static const char to_format_2[] = "ALTER TABLE events ADD pmu TEXT;"
				  "ALTER TABLE events ADD scale REAL;"
				  "ALTER TABLE runs ADD repeated INTEGER;"
				  "ALTER TABLE processes ADD ppid INTEGER;"
				  "ALTER TABLE processes ADD command TEXT;"
				  "ALTER TABLE functions ADD code INTEGER;"
				  "DROP INDEX IF EXISTS images_by_path;"
				  "CREATE INDEX images_by_path ON images (path, domain);"
				  "CREATE INDEX domains_by_name ON domains (name);"
				  "PRAGMA user_version = 2";

/* No run has more than MAX_EVENTS, and a run's events are consecutive in a file. */
void recording_join_event_parts(struct recording *r)
{
	struct event_info *of_run[MAX_EVENTS];
	size_t count = 0;

	vec_for_each(event, &r->events) {
		of_run[count++] = &event->info;
		if (event == vec_last(&r->events) || event[1].run != event->run ||
		    count == MAX_EVENTS) {
			event_infos_join_parts(of_run, count, &r->strings);
			count = 0;
		}
	}
}

void recording_upgrade_catalog(struct recording *r)
{
	if (r->version < 2)
		recording_join_event_parts(r);
}

static void rename_event_parts(struct sql *sql)
{
	_cleanup_(recording_closep) struct recording *r = recording_create(sql->name);

	sql_for_each_row(row, sql, "SELECT id, run, name FROM events ORDER BY id", NULL) {
		struct recorded_event *event = hash_get(&r->events, sql_int(row, 0));

		event->run = sql_int(row, 1);
		event->info.name = arena_strdup(&r->strings, sql_text(row, 2) ?: "");
	}
	recording_join_event_parts(r);
	vec_for_each(event, &r->events)
		sql_run(sql, "UPDATE events SET name = ?, pmu = ? WHERE id = ?",
			SQL_VALUES(SQL_TEXT(event->info.name), SQL_TEXT(event->info.pmu),
				   SQL_INT(event->key)));
}

void store_migrate(struct sql *sql)
{
	if (sql_value_of(sql, "PRAGMA user_version", NULL) == FORMAT_VERSION)
		return;
	sql_script(sql, "BEGIN IMMEDIATE");
	sql_script(sql, to_format_2);
	rename_event_parts(sql);
	sql_script(sql, "COMMIT");
}
