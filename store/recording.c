// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/recording.h"

#include <inttypes.h>
#include <libgen.h>
#include <math.h>

#include "base/limits.h"
#include "base/text/escape.h"
#include "store/count_sum.h"
#include "store/migration.h"
#include "store/schema.h"
#include "store/sql.h"

void recording_damaged(struct recording *r, const char *what)
{
	sql_fail(r->sql,
		 error_damaged("%s is damaged: it refers to one of its %s that does not exist",
			       r->path, strrchr(what, '>') ? strrchr(what, '>') + 1 : what));
}

void recording_sums_differ(struct recording *r, int64_t segment)
{
	sql_fail(r->sql,
		 error_remedy(
			 error_damaged(
				 "%s is damaged: the totals and the samples of segment %" PRId64
				 " do not agree",
				 r->path, segment),
			 "Use a backup, or see 'Damaged recordings' in the manual's format.md."));
}

static const char *text(struct recording *r, sqlite3_stmt *row, int column)
{
	const char *s = sql_text(row, column);

	return s ? arena_strndup(&r->strings, s, strnlen(s, MAX_NAME)) : NULL;
}

/* Times are kept to half the range, so that arithmetic on them cannot overflow. */
static int64_t time_at(sqlite3_stmt *row, int column)
{
	int64_t time = sql_int(row, column);

	return MIN(MAX(time, 0), INT64_MAX / 2);
}

static int32_t event_at(struct recording *r, sqlite3_stmt *row, int column)
{
	int64_t id = sql_int_or(row, column, UNKNOWN);

	return id == UNKNOWN ? UNKNOWN : (int32_t)recording_position(r, &r->events, id);
}

static void load_runs(struct recording *r)
{
	r->complete = true;
	sql_for_each_row(row, r->sql, "SELECT uuid, writer FROM recording", NULL) {
		r->uuid = text(r, row, 0);
		r->writer = text(r, row, 1);
	}
	sql_for_each_row(
		row, r->sql,
		"SELECT r.*, s.name FROM runs r JOIN sessions s ON s.id = r.session ORDER BY r.id",
		NULL) {
		struct recorded_run *recorded = hash_get(&r->runs, sql_int(row, 0));
		struct run_info *run = &recorded->info;

		*run = (struct run_info){
			.session = text(r, row, sqlite3_column_count(row) - 1) ?: "",
			.source = text(r, row, 2) ?: "",
			.target = text(r, row, 3),
			.host = text(r, row, 4),
			.boot_id = text(r, row, 5),
			.arch = text(r, row, 6),
			.kernel = text(r, row, 7),
			.start_time = time_at(row, 8),
			.start_clock = time_at(row, 9),
			.end_time = time_at(row, 10),
			.complete = sql_int(row, 11),
			.machine_uuid = text(r, row, 12),
			.repeated = r->version >= 2 && sql_int(row, 13),
		};
		recorded->repeat = run->repeated ? ++r->repeats : 0;
		r->start_time = r->runs.len > 1 ? MIN(r->start_time, run->start_time) :
						  run->start_time;
		r->end_time = MAX(r->end_time, run->end_time);
		r->complete &= run->complete;
	}
	r->complete &= r->runs.len > 0;
	sql_for_each_row(row, r->sql, "SELECT run, text FROM notes", NULL)
		vec_push(&r->notes, { recording_position(r, &r->runs, sql_int(row, 0)),
				      text(r, row, 1) ?: "" });
}

static void load_events(struct recording *r)
{
	sql_for_each_row(row, r->sql, "SELECT * FROM events ORDER BY id", NULL) {
		struct recorded_event *event = hash_get(&r->events, sql_int(row, 0));

		event->run = recording_position(r, &r->runs, sql_int(row, 1));
		event->info = (struct event_info){
			.name = text(r, row, 2) ?: "",
			.encoding = text(r, row, 3),
			.unit = text(r, row, 4) ?: "events",
			.period = sql_int(row, 5),
			.frequency = sql_int(row, 6),
			.unit_mask = sql_int_or(row, 7, UNKNOWN),
			.pmu = text(r, row, 8),
			.scale = isnormal(sql_real(row, 9)) ? fabs(sql_real(row, 9)) : 0,
		};
	}
	sql_for_each_row(
		row, r->sql,
		"SELECT kind, event, cpu, count, duration, first_time, last_time, run FROM losses",
		NULL) {
		struct loss loss = {
			.kind = name_lookup(loss_kind_names, sql_text(row, 0), LOSS_DROPPED),
			.event = event_at(r, row, 1),
			.cpu = (int32_t)sql_int_or(row, 2, UNKNOWN),
			.count = sql_int(row, 3),
			.duration = time_at(row, 4),
			.first_time = time_at(row, 5),
			.last_time = time_at(row, 6),
		};

		vec_push(&r->losses, { recording_position(r, &r->runs, sql_int(row, 7)), loss });
	}
	sql_for_each_row(
		row, r->sql,
		"SELECT event, cpu, value, enabled, running, first_time, last_time FROM counts",
		NULL) {
		struct count count = {
			.event = (int32_t)recording_position(r, &r->events, sql_int(row, 0)),
			.cpu = (int32_t)sql_int_or(row, 1, UNKNOWN),
			.value = sql_int(row, 2),
			.enabled = sql_int(row, 3),
			.running = sql_int(row, 4),
			.first_time = time_at(row, 5),
			.last_time = time_at(row, 6),
		};

		vec_push(&r->counts, count);
	}
}

static void load_code(struct recording *r)
{
	sql_for_each_row(row, r->sql,
			 "SELECT id, name, kind, number, generation, uuid FROM domains", NULL) {
		hash_get(&r->domains, sql_int(row, 0))->info = (struct domain_info){
			.name = text(r, row, 1) ?: "",
			.kind = name_lookup(domain_kind_names, sql_text(row, 2), DOMAIN_GUEST),
			.number = sql_int_or(row, 3, UNKNOWN),
			.generation = sql_int(row, 4),
			.uuid = text(r, row, 5),
		};
	}
	sql_for_each_row(
		row, r->sql,
		"SELECT id, path, kind, build_id, checksum, anchor, anchor_address, symbol_file,"
		"  problem, domain FROM images",
		NULL) {
		struct recorded_image *image = hash_get(&r->images, sql_int(row, 0));
		int64_t domain = sql_int_or(row, 9, UNKNOWN);

		image->domain = domain == UNKNOWN ? domain :
						    recording_position(r, &r->domains, domain);
		image->info = (struct image_info){
			.path = text(r, row, 1) ?: "",
			.kind = name_lookup(image_kind_names, sql_text(row, 2), IMAGE_OTHER),
			.build_id = text(r, row, 3),
			.checksum = text(r, row, 4),
			.anchor = text(r, row, 5),
			.anchor_address = sql_int(row, 6),
			.symbol_file = text(r, row, 7),
			.problem = text(r, row, 8),
		};
	}
	sql_for_each_row(row, r->sql, "SELECT * FROM functions", NULL) {
		struct recorded_function *function = hash_get(&r->functions, sql_int(row, 0));

		function->image = recording_position(r, &r->images, sql_int(row, 1));
		function->info = (struct function_info){
			.name = text(r, row, 2),
			.start = sql_int(row, 3),
			.size = sql_int(row, 4),
			.unnamed = name_lookup(unnamed_names, sql_text(row, 5), UNNAMED_OTHER),
			.code = sql_int_or(row, 6, 0),
		};
	}
}

static void find_weight_factors(struct recording *r)
{
	_cleanup_free_ struct count_sum *sums = xcalloc(r->events.len, sizeof(*sums));

	vec_for_each(count, &r->counts)
		count_sum_add(&sums[count->event], &r->events.items[count->event].info, count);
	vec_for_each(event, &r->events) {
		event->weight_factor =
			count_sum_weight_factor(&sums[event - r->events.items], &event->info);
		r->multiplexed |= event->weight_factor > 1;
	}
}

/* An import learns its start from the file's first record, which need not be the earliest. */
static void include_in_run(struct recording *r, const struct recorded_segment *segment)
{
	struct recorded_run *run = &r->runs.items[segment->run];
	int64_t early = run->info.start_time - segment->first_time;

	run->samples += segment->samples;
	r->samples += segment->samples;
	if (early < CHUNK_TIME_UNIT)
		return;
	run->info.start_time -= early;
	run->info.start_clock -= early;
	r->start_time = MIN(r->start_time, run->info.start_time);
}

static void load_segments(struct recording *r)
{
	sql_for_each_row(
		row, r->sql,
		"SELECT c.segment, run, totals_chunk, max(c.id), min(first_time), max(last_time),"
		"  sum(samples), sum(samples * (c.id <= totals_chunk)), sealed"
		" FROM chunks c LEFT JOIN segments s ON s.id = c.segment GROUP BY 1 ORDER BY 1",
		NULL) {
		struct recorded_segment segment = {
			.id = sql_int(row, 0),
			.run = recording_position(r, &r->runs, sql_int(row, 1)),
			.totals_chunk = sql_int(row, 2),
			.last_chunk = sql_int(row, 3),
			.first_time = time_at(row, 4),
			.last_time = time_at(row, 5),
			.samples = sql_int(row, 6),
			.samples_in_totals = sql_int(row, 7),
			.origin.id = sql_int(row, 0),
			.sealed = sql_int(row, 8),
		};

		vec_push(&r->segments, segment);
		if (r->runs.len)
			include_in_run(r, &segment);
	}
	sql_for_each_row(row, r->sql,
			 "SELECT id FROM segments s WHERE totals_chunk"
			 " AND NOT EXISTS (SELECT 1 FROM chunks WHERE segment = s.id)",
			 NULL)
		recording_sums_differ(r, sql_int(row, 0));
}

static int compare_with_segment(const void *id, const void *segment)
{
	return COMPARE(*(const int64_t *)id, ((const struct recorded_segment *)segment)->id);
}

struct recorded_segment *recording_segment(const struct recording *r, int64_t id)
{
	if (!r->segments.len)
		return NULL;
	return bsearch(&id, r->segments.items, r->segments.len, sizeof(*r->segments.items),
		       compare_with_segment);
}

static void load_cpu_times(struct recording *r)
{
	if (!sql_has_table(r->sql, "cpu_times"))
		return;
	sql_for_each_row(row, r->sql, "SELECT run, total, idle, irq, softirq, own FROM cpu_times",
			 NULL) {
		struct recorded_run *run = hash_find(&r->runs, sql_int(row, 0));

		if (run)
			run->info.cpu_times = (struct cpu_times){ time_at(row, 1), time_at(row, 2),
								  time_at(row, 3), time_at(row, 4),
								  time_at(row, 5) };
	}
}

static void load_origins(struct recording *r)
{
	vec_for_each(run, &r->runs)
		run->origin = (struct run_origin){ r->uuid ?: "", run->key, 0 };
	if (!r->segments.len || !sql_has_table(r->sql, "origins"))
		return;
	sql_for_each_row(row, r->sql,
			 "SELECT run, segment, original, recording, shift, supersedes FROM origins",
			 NULL) {
		struct recorded_run *run = hash_find(&r->runs, sql_int(row, 0));
		struct recorded_segment *segment = recording_segment(r, sql_int(row, 1));
		int64_t shift = MIN(MAX(sql_int(row, 4), -INT64_MAX / 4), INT64_MAX / 4);

		if (run && sql_is_null(row, 1))
			run->origin = (struct run_origin){ text(r, row, 3) ?: "", sql_int(row, 2),
							   shift };
		else if (segment)
			segment->origin =
				(struct segment_origin){ MAX(sql_int(row, 2), 1), sql_int(row, 5) };
	}
}

static void index_by_run(struct recording *r)
{
	struct recorded_run *runs = r->runs.items;

	for (uint32_t i = 0; i < r->events.len; i++)
		vec_push(&runs[r->events.items[i].run].events, i);
	for (uint32_t i = 0; i < r->segments.len; i++)
		vec_push(&runs[r->segments.items[i].run].segments, i);
	for (uint32_t i = 0; i < r->losses.len; i++)
		vec_push(&runs[r->losses.items[i].run].losses, i);
	for (uint32_t i = 0; i < r->counts.len; i++)
		vec_push(&runs[r->events.items[r->counts.items[i].event].run].counts, i);
	for (uint32_t i = 0; i < r->notes.len; i++)
		vec_push(&runs[r->notes.items[i].run].notes, i);
}

static const char *host_of(const struct recording *r, const struct sampled_time *time)
{
	return r->runs.items[time->run].info.host ?: "";
}

static int compare_sampled_times(const void *a, const void *b, void *recording)
{
	const struct sampled_time *x = a, *y = b;

	return strcmp(host_of(recording, x), host_of(recording, y)) ?: COMPARE(x->from, y->from);
}

void recording_find_gaps(struct recording *r, struct sampled_time *times, size_t count)
{
	const struct sampled_time *latest = times;

	if (count)
		qsort_r(times, count, sizeof(*times), compare_sampled_times, r);
	for (size_t i = 1; i < count; i++) {
		const struct sampled_time *next = &times[i];
		bool same_host = streq(host_of(r, latest), host_of(r, next));

		if (same_host && next->from > latest->to)
			vec_push(&r->gaps, { latest->run, next->run, latest->to, next->from });
		if (!same_host || next->to > latest->to)
			latest = next;
	}
}

static void find_gaps_between_runs(struct recording *r)
{
	_cleanup_vec_ VEC(struct sampled_time) times = {};

	/* Nothing is missed between repeats, as the command is not running then. */
	vec_for_each(run, &r->runs) {
		if (!run->repeat)
			vec_push(&times,
				 { run - r->runs.items, run->info.start_time, run->info.end_time });
	}
	recording_find_gaps(r, times.items, times.len);
}

/*
 * To read a file in WAL mode SQLite creates two more beside it, which read-only media do not
 * allow. If the log holds nothing and nobody writes, it is safe to do without them.
 */
static char *location_of(const struct recording *r)
{
	_cleanup_free_ char *real = realpath(r->path, NULL);
	buffer uri = {};

	buffer_puts(&uri, "file:");
	buffer_put_url_part(&uri, real ?: r->path);
	if (r->file.in_wal_mode && !r->file.has_wal && !r->file.live && real &&
	    access(dirname(real), W_OK) < 0)
		buffer_puts(&uri, "?immutable=1");
	return buffer_take(&uri);
}

struct recording *recording_create(const char *path)
{
	struct recording *r = new0(struct recording);

	r->path = arena_strdup(&r->strings, path);
	r->sql = new0(struct sql);
	r->fd = -1;
	r->resolution = CHUNK_TIME_UNIT;
	return r;
}

static struct error *load_catalog(struct recording *r)
{
	sql_script(r->sql, "BEGIN");
	r->version = (int)sql_value_of(r->sql, "PRAGMA user_version", NULL);
	if (r->version > FORMAT_VERSION)
		return error_remedy(
			error_new("%s has format %d, which is newer than the %d that this "
				  "ovprof reads",
				  r->path, r->version, FORMAT_VERSION),
			"Upgrade ovprof to read it.");
	/* Reading a generated column would run the file's own SQL. */
	if (sql_value_of(r->sql,
			 "SELECT count(*) FROM sqlite_master m, pragma_table_xinfo(m.name)"
			 " WHERE m.type = 'table' AND m.name COLLATE NOCASE IN (" SCHEMA_TABLE_NAMES
			 ") AND hidden",
			 NULL))
		return error_damaged("%s is damaged: its tables are not ovprof's", r->path);
	load_runs(r);
	load_events(r);
	load_code(r);
	load_segments(r);
	load_origins(r);
	load_cpu_times(r);
	TRY(sql_check(r->sql));
	index_by_run(r);
	find_weight_factors(r);
	find_gaps_between_runs(r);
	recording_upgrade_catalog(r);
	return NULL;
}

struct error *recording_open(const char *path, struct recording **ret)
{
	_cleanup_(recording_closep) struct recording *r = recording_create(path);

	TRY(recording_file_open(path, &r->file, &r->fd));
	_cleanup_free_ char *uri = location_of(r);

	TRY(sql_open(r->sql, uri, r->path, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI));
	TRY(load_catalog(r));
	*ret = take(r);
	return NULL;
}

static struct error *copy_database(struct sql *to, struct sql *from)
{
	sqlite3_backup *backup = sqlite3_backup_init(to->db, "main", from->db, "main");
	int status = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;

	sqlite3_backup_finish(backup);
	return status == SQLITE_DONE ?
		       NULL :
		       error_new("cannot write %s: %s", to->name, sqlite3_errstr(status));
}

struct error *recording_open_copy(struct sql *from, const char *name, struct recording **ret)
{
	_cleanup_(recording_closep) struct recording *r = recording_create(name);

	TRY(sql_open(r->sql, ":memory:", r->path, SQLITE_OPEN_READWRITE));
	TRY(copy_database(r->sql, from));
	TRY(load_catalog(r));
	*ret = take(r);
	return NULL;
}

void recording_close(struct recording *r)
{
	if (!r)
		return;
	sql_close(r->sql);
	free(r->sql);
	closep(&r->fd);
	vec_for_each(run, &r->runs) {
		vec_deinit(&run->events);
		vec_deinit(&run->segments);
		vec_deinit(&run->losses);
		vec_deinit(&run->counts);
		vec_deinit(&run->notes);
	}
	hash_deinit(&r->runs);
	hash_deinit(&r->events);
	hash_deinit(&r->domains);
	hash_deinit(&r->images);
	hash_deinit(&r->functions);
	vec_deinit(&r->segments);
	vec_deinit(&r->losses);
	vec_deinit(&r->gaps);
	vec_deinit(&r->counts);
	vec_deinit(&r->notes);
	arena_deinit(&r->strings);
	free(r);
}

struct error *recording_copy(struct recording *r, const char *path)
{
	_cleanup_(output_file_deinit) struct output_file file = {};
	struct sql to = {};
	struct error *err = output_file_init(&file, path, -1, -1) ?:
				    sql_open(&to, file.temporary, path,
					     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW);

	if (!err) {
		err = copy_database(&to, r->sql);
		sql_script(&to, WITHOUT_WAL);
		err = error_first(err, sql_check(&to));
	}
	sql_close(&to);
	return err ?: output_file_publish(&file);
}

struct saved_code recording_code(struct recording *r, uint32_t id, buffer *memory)
{
	struct saved_code code = {};

	memory->len = 0;
	if (!id || !sql_has_table(r->sql, "code"))
		return code;
	sql_for_each_row(row, r->sql, "SELECT machine, bytes, lines FROM code WHERE id = ? LIMIT 1",
			 SQL_VALUES(SQL_INT(id))) {
		struct cursor bytes = sql_blob(row, 1), lines = sql_blob(row, 2);

		buffer_append(memory, bytes.data, bytes.size);
		buffer_append(memory, lines.data, lines.size);
		struct cursor both = buffer_cursor(memory);

		code.machine = sql_int(row, 0) & UINT16_MAX;
		code.bytes = cursor_slice(&both, bytes.size);
		code.lines = cursor_slice(&both, lines.size);
	}
	return code;
}

uint32_t recording_details(const struct recording *recording)
{
	uint32_t details = 0;

	vec_for_each(event, &recording->events) {
		details |= event_is_exits(&event->info) ? BIT(DETAIL_EXIT) : 0;
		details |= event_is_wall_clock(&event->info) ? BIT(DETAIL_STATE) : 0;
	}
	return details;
}

bool recording_only_counts(const struct recording *r)
{
	vec_for_each(event, &r->events) {
		if (event_is_sampled(&event->info))
			return false;
	}
	return true;
}

bool recording_is_chip_wide(const struct recording *r, size_t event)
{
	const char *source = r->runs.items[r->events.items[event].run].info.source ?: "";

	return !event_is_sampled(&r->events.items[event].info) &&
	       (streq(source, "firmware") || streq(source, "msc8251"));
}
