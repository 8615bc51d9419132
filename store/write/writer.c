// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/write/writer.h"

#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "config.h"
#include "store/file.h"
#include "store/migration.h"
#include "store/recording.h"
#include "store/schema.h"
#include "store/write/open_segment.h"
#include "store/write/retention.h"
#include "store/write/stale_totals.h"

/* Limits are kept to within one such part. */
#define SEGMENTS_PER_LIMIT 8
struct store_writer {
	struct output_file file;
	char *name;
	struct sql sql;
	struct chunk_codec *codec;
	int64_t run;
	uint32_t first_event;
	uint64_t commits;
	struct store_limits limits;

	int64_t now;		      /* the time of the last commit */
	int64_t trimmed_at, swept_at; /* on the same clock */
	int64_t functions_after_sweep;
	bool has_unused_names;

	struct open_segment segment;
	struct provisional_functions provisional; /* of the run */
};

static struct error *connect_to(struct store_writer *w, const char *path)
{
	return sql_open(&w->sql, path, w->name, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW);
}

static struct error *create_schema(struct store_writer *w)
{
	/* Nobody sees the file until it is published, so until then it needs no journal. */
	_cleanup_free_ char *settings =
		xasprintf("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = MEMORY;"
			  "PRAGMA synchronous = OFF; BEGIN;"
			  "PRAGMA application_id = %d; PRAGMA user_version = %d",
			  APPLICATION_ID, FORMAT_VERSION);

	sql_script(&w->sql, settings);
	sql_script(&w->sql, schema_tables);
	sql_script(&w->sql, schema_views);
	sql_run(&w->sql,
		"INSERT INTO recording SELECT lower(printf('%s-%s-4%.3s-%x%.3s-%s',"
		"  hex(randomblob(4)), hex(randomblob(2)), hex(randomblob(2)), 8 + (random() & 3),"
		"  hex(randomblob(2)), hex(randomblob(6)))), ?",
		SQL_VALUES(SQL_TEXT(PACKAGE_STRING)));
	sql_script(&w->sql, "COMMIT");
	return sql_check(&w->sql);
}

struct error *store_writer_create(const char *path, uid_t owner, gid_t group,
				  struct store_writer **ret)
{
	_cleanup_(store_writer_destroyp) struct store_writer *w = new0(struct store_writer);

	w->name = xstrdup(path);
	w->codec = chunk_codec_create();
	TRY(output_file_init(&w->file, path, owner, group));
	TRY(connect_to(w, w->file.temporary));
	TRY(create_schema(w));
	*ret = take(w);
	return NULL;
}

struct error *store_writer_create_in_memory(const char *name, struct store_writer **ret)
{
	_cleanup_(store_writer_destroyp) struct store_writer *w = new0(struct store_writer);

	w->name = xstrdup(name);
	w->codec = chunk_codec_create();
	w->file.fd = -1;
	TRY(connect_to(w, ":memory:"));
	TRY(create_schema(w));
	*ret = take(w);
	return NULL;
}

struct error *store_read_back(struct store_writer *w, struct recording **ret)
{
	return recording_open_copy(&w->sql, w->name, ret);
}

void store_writer_destroy(struct store_writer *w)
{
	if (!w)
		return;
	/*
	 * A file in WAL mode does not open on read-only media. A reader can keep us from leaving
	 * the mode, which loses nothing.
	 */
	if (!w->sql.db && store_is_in_place(w))
		error_destroy(connect_to(w, w->file.path));
	if (w->sql.db) {
		sqlite3_exec(w->sql.db, "ROLLBACK", NULL, NULL, NULL);
		for (int i = 0; i < 40 && store_is_in_place(w); i++) {
			if (sqlite3_exec(w->sql.db, WITHOUT_WAL, NULL, NULL, NULL) != SQLITE_BUSY)
				break;
			sqlite3_sleep(25);
		}
	}
	store_disconnect(w);
	output_file_deinit(&w->file);
	chunk_codec_destroy(w->codec);
	free(w->name);
	free(w);
}

struct error *store_prepare_to_publish(struct store_writer *w)
{
	/*
	 * The mode is kept in the file, so that no rollback journal ever lies beside the real name.
	 */
	sql_script(&w->sql, "PRAGMA journal_mode = WAL");
	TRY(sql_check(&w->sql));
	sql_close(&w->sql);
	return fsync(w->file.fd) < 0 ? error_errno("cannot write %s", w->name) : NULL;
}

struct error *store_connect(struct store_writer *w)
{
	TRY(connect_to(w, w->file.path));
	sql_script(&w->sql, "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304");
	_cleanup_free_ char *shared_memory = xasprintf("%s-shm", w->file.path);

	set_locked_files((const char *[]){ w->file.path, shared_memory });
	return sql_check(&w->sql);
}

void store_disconnect(struct store_writer *w)
{
	sql_close(&w->sql);
	set_locked_files(NULL);
	provisional_deinit(&w->provisional);
	open_segment_deinit(&w->segment);
}

struct error *store_publish(struct store_writer *w)
{
	TRY(output_file_publish(&w->file));
	return store_connect(w);
}

static struct error *reopen(const char *path, struct store_writer **ret)
{
	struct store_writer *w = *ret = new0(struct store_writer);

	w->name = xstrdup(path);
	w->codec = chunk_codec_create();
	TRY(output_file_reopen(&w->file, path));
	TRY(store_connect(w));
	if (sql_value_of(&w->sql, "PRAGMA user_version", NULL) > FORMAT_VERSION)
		return error_remedy(error_new("%s has a newer format than this ovprof writes",
					      path),
				    "Upgrade ovprof, or move the file away.");
	/*
	 * Switch to journal_mode=MEMORY first, so that enabling WAL leaves no rollback journal if
	 * we are killed.
	 */
	if (!sql_value_of(&w->sql, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", NULL))
		sql_script(&w->sql, WITHOUT_WAL "; PRAGMA journal_mode = WAL");
	store_migrate(&w->sql);
	return sql_check(&w->sql);
}

struct error *store_writer_keep(const char *path, const struct store_limits *limits,
				struct store_writer **ret)
{
	_cleanup_(store_writer_destroyp) struct store_writer *w = NULL;
	struct stat st;

	if (lstat(path, &st) == 0 && st.st_size)
		TRY(reopen(path, &w));
	else
		TRY(store_writer_create(path, -1, -1, &w) ?:
			    store_prepare_to_publish(w)	  ?:
							    store_publish(w));
	w->limits = limits ? *limits : w->limits;
	store_disconnect(w);
	*ret = take(w);
	return NULL;
}

/* The connection, within a transaction. */
static struct sql *transaction(struct store_writer *w)
{
	if (!w->sql.err && sqlite3_get_autocommit(w->sql.db))
		sql_run(&w->sql, "BEGIN IMMEDIATE", NULL);
	return &w->sql;
}

static uint32_t find_or_insert(struct store_writer *w, const char *select, const char *insert,
			       const struct sql_value *values)
{
	return sql_value_of(transaction(w), select, values) ?: sql_run(&w->sql, insert, values);
}

void store_begin_run(struct store_writer *w, const struct run_info *run,
		     const struct event_info *events, size_t nr_events)
{
	uint32_t session = find_or_insert(w, "SELECT id FROM sessions WHERE name = ?",
					  "INSERT INTO sessions VALUES (NULL, ?)",
					  SQL_VALUES(SQL_TEXT(run->session)));

	w->run = sql_run(
		&w->sql,
		"INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?8, 0, ?10, ?11)",
		SQL_VALUES(SQL_INT(session), SQL_TEXT(run->source), SQL_TEXT(run->target),
			   SQL_TEXT(run->host), SQL_TEXT(run->boot_id), SQL_TEXT(run->arch),
			   SQL_TEXT(run->kernel), SQL_INT(run->start_time),
			   SQL_INT(run->start_clock), SQL_TEXT(run->machine_uuid),
			   SQL_INT_IF(run->repeated, 1)));
	provisional_deinit(&w->provisional);
	w->now = run->start_time;
	w->first_event = sql_value_of(&w->sql, "SELECT max(id) FROM events", NULL) + 1;
	for (size_t i = 0; i < nr_events; i++) {
		const struct event_info *e = &events[i];

		sql_run(&w->sql, "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			SQL_VALUES(SQL_INT(w->first_event + i), SQL_INT(w->run), SQL_TEXT(e->name),
				   SQL_TEXT(e->encoding), SQL_TEXT(e->unit),
				   SQL_INT_IF(e->period, e->period),
				   SQL_INT_IF(e->frequency, e->frequency),
				   SQL_INT_IF(e->unit_mask != UNKNOWN, e->unit_mask),
				   SQL_TEXT(e->pmu), SQL_REAL_IF(e->scale != 0, e->scale)));
	}
}

void store_set_run_origin(struct store_writer *w, struct run_origin origin)
{
	sql_script(transaction(w), schema_origins);
	sql_run(&w->sql, "INSERT INTO origins VALUES (?, NULL, ?, ?, ?, NULL)",
		SQL_VALUES(SQL_INT(w->run), SQL_INT(origin.id), SQL_TEXT(origin.recording),
			   SQL_INT(origin.shift)));
}

void store_set_segment_origin(struct store_writer *w, struct segment_origin origin)
{
	sql_run(transaction(w), "INSERT INTO origins VALUES (?, ?, ?, NULL, NULL, ?)",
		SQL_VALUES(SQL_INT(w->run), SQL_INT(w->segment.id), SQL_INT(origin.id),
			   SQL_INT(origin.supersedes)));
}

void store_backdate_chunk(struct store_writer *w, int64_t time)
{
	sql_run(transaction(w),
		"UPDATE chunks SET first_time = ?1 WHERE id = ?2 AND first_time > ?1",
		SQL_VALUES(SQL_INT(time), SQL_INT(w->segment.last_chunk)));
}

void store_add_note(struct store_writer *w, const char *text)
{
	sql_run(transaction(w), "INSERT INTO notes VALUES (?, ?)",
		SQL_VALUES(SQL_INT(w->run), SQL_TEXT(text)));
}

void store_add_loss(struct store_writer *w, const struct loss *loss)
{
	sql_run(transaction(w), "INSERT INTO losses VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		SQL_VALUES(SQL_INT(w->run), SQL_TEXT(loss_kind_names[loss->kind]),
			   SQL_INT_IF(loss->event != UNKNOWN, w->first_event + loss->event),
			   SQL_INT_IF(loss->cpu != UNKNOWN, loss->cpu), SQL_INT(loss->count),
			   SQL_INT(loss->duration), SQL_INT(loss->first_time),
			   SQL_INT(loss->last_time)));
}

void store_add_count(struct store_writer *w, const struct count *count)
{
	sql_run(transaction(w), "INSERT INTO counts VALUES (?, ?, ?, ?, ?, ?, ?)",
		SQL_VALUES(SQL_INT(w->first_event + count->event),
			   SQL_INT_IF(count->cpu != UNKNOWN, count->cpu), SQL_INT(count->value),
			   SQL_INT(count->enabled), SQL_INT(count->running),
			   SQL_INT(count->first_time), SQL_INT(count->last_time)));
}

uint32_t store_add_domain(struct store_writer *w, const struct domain_info *domain)
{
	return find_or_insert(
		w,
		"SELECT id FROM domains WHERE (name, kind, number, generation, uuid) IS (?, ?, ?, ?, ?)",
		"INSERT INTO domains VALUES (NULL, ?, ?, ?, ?, ?)",
		SQL_VALUES(SQL_TEXT(domain->name), SQL_TEXT(domain_kind_names[domain->kind]),
			   SQL_INT_IF(domain->number != UNKNOWN, domain->number),
			   SQL_INT(domain->generation), SQL_TEXT(domain->uuid)));
}

uint32_t store_add_image(struct store_writer *w, uint32_t domain, const struct image_info *image)
{
	return find_or_insert(
		w,
		"SELECT id FROM images WHERE path = ? AND (kind, build_id, checksum, anchor,"
		"  anchor_address, symbol_file, problem, domain) IS (?, ?, ?, ?, ?, ?, ?, ?)",
		"INSERT INTO images VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		SQL_VALUES(SQL_TEXT(image->path), SQL_TEXT(image_kind_names[image->kind]),
			   SQL_TEXT(image->build_id), SQL_TEXT(image->checksum),
			   SQL_TEXT(image->anchor),
			   SQL_INT_IF(image->anchor, image->anchor_address),
			   SQL_TEXT(image->symbol_file), SQL_TEXT(image->problem),
			   SQL_INT_IF(domain, domain)));
}

uint32_t store_add_function(struct store_writer *w, uint32_t image, const struct function_info *f)
{
	return open_segment_add_function(&w->segment, transaction(w), &w->provisional, image, f);
}

uint32_t store_add_code(struct store_writer *w, const struct saved_code *code)
{
	return open_segment_add_code(&w->segment, transaction(w), code);
}

uint32_t store_set_provisional(struct store_writer *w, uint64_t serial, uint32_t image,
			       const struct function_info *function)
{
	return provisional_set(&w->provisional, transaction(w), serial, image, function);
}

static struct open_segment *begin_segment(struct store_writer *w)
{
	if (!w->segment.id)
		w->segment.id = sql_run(transaction(w),
					"INSERT INTO segments VALUES (NULL, ?, 0, 0)",
					SQL_VALUES(SQL_INT(w->run)));
	return &w->segment;
}

uint32_t store_add_process(struct store_writer *w, uint32_t domain,
			   const struct process_info *process)
{
	return open_segment_add_process(begin_segment(w), transaction(w), domain, process);
}

static uint32_t event_id(uint32_t index, void *writer)
{
	return ((struct store_writer *)writer)->first_event + index;
}

void store_add_chunk(struct store_writer *w, const struct dictionary *added,
		     struct samples *samples)
{
	samples_map_events(samples, event_id, w);
	open_segment_add_chunk(begin_segment(w), transaction(w), w->codec, added, samples);
	if (w->file.path && !w->file.temporary && open_segment_totals_are_due(&w->segment))
		open_segment_write_totals(&w->segment, &w->sql, false);
}

int64_t store_trim_interval(const struct store_limits *limits)
{
	return limits->age / SEGMENTS_PER_LIMIT;
}

bool store_wants_seal(const struct store_writer *w)
{
	return (w->limits.size &&
		open_segment_size(&w->segment) > w->limits.size / SEGMENTS_PER_LIMIT) ||
	       (w->limits.age && w->now - w->trimmed_at > store_trim_interval(&w->limits));
}

static void sweep(struct store_writer *w)
{
	retention_sweep(&w->sql, w->codec);
	provisional_forget_deleted(&w->provisional, &w->sql);
	w->functions_after_sweep = sql_value_of(&w->sql, "SELECT count(*) FROM functions", NULL);
	w->swept_at = w->now;
	w->has_unused_names = false;
}

/*
 * A sweep is slow, so it waits until the names have doubled, or could be older than the age limit.
 */
static bool sweep_is_due(struct store_writer *w)
{
	return w->has_unused_names && ((w->limits.age && w->now - w->swept_at > w->limits.age) ||
				       sql_value_of(&w->sql, "SELECT count(*) FROM functions",
						    NULL) > 2 * w->functions_after_sweep);
}

/* Leaves room for the next segment. */
static void apply_limits(struct store_writer *w, int64_t live_run)
{
	const struct store_limits *limits = &w->limits;
	struct retention_limits keep = {
		limits->age ? MAX(w->now - limits->age, 0) : 0,
		limits->size ? limits->size - limits->size / SEGMENTS_PER_LIMIT : UINT64_MAX,
	};

	w->trimmed_at = w->now;
	w->has_unused_names |= retention_trim(transaction(w), keep, live_run);
	if (sweep_is_due(w))
		sweep(w);
	sql_script(&w->sql, "PRAGMA incremental_vacuum");
}

void store_seal(struct store_writer *w)
{
	if (w->segment.id)
		open_segment_write_totals(&w->segment, transaction(w), true);
	w->now = MAX(w->now, w->segment.last_time);
	if ((w->segment.id && w->limits.size) || w->limits.age)
		apply_limits(w, w->run);
	open_segment_deinit(&w->segment);
}

void store_end_run(struct store_writer *w)
{
	sql_run(transaction(w), "UPDATE runs SET complete = 1 WHERE id = ?",
		SQL_VALUES(SQL_INT(w->run)));
}

void store_set_cpu_times(struct store_writer *w, const struct cpu_times *times)
{
	if (!times->total)
		return;
	sql_script(transaction(w), schema_cpu_times);
	sql_run(&w->sql, "REPLACE INTO cpu_times VALUES (?, ?, ?, ?, ?, ?)",
		SQL_VALUES(SQL_INT(w->run), SQL_INT(times->total), SQL_INT(times->idle),
			   SQL_INT(times->irq), SQL_INT(times->softirq), SQL_INT(times->own)));
}

struct error *store_commit(struct store_writer *w, int64_t time)
{
	sql_run(transaction(w), "UPDATE runs SET end_time = max(end_time, ?) WHERE id = ?",
		SQL_VALUES(SQL_INT(time), SQL_INT(w->run)));
	sql_run(&w->sql, "COMMIT", NULL);
	w->now = time;
	w->commits += !w->sql.err;
	/* So that the main file is whole even if it is copied without its log. */
	sql_run(&w->sql, "PRAGMA wal_checkpoint(PASSIVE)", NULL);
	return sql_check(&w->sql);
}

uint64_t store_commits(const struct store_writer *w)
{
	return w->commits;
}

static struct error *end_edit(struct store_writer *w)
{
	sql_script(&w->sql, "COMMIT");
	struct error *err = sql_check(&w->sql);

	store_disconnect(w);
	return err;
}

static struct sql *begin_edit(struct store_writer *w)
{
	sql_fail(&w->sql, store_connect(w));
	sql_script(&w->sql, "BEGIN IMMEDIATE");
	return &w->sql;
}

static bool has_session(struct sql *sql, const char *name)
{
	return sql_value_of(sql, "SELECT id FROM sessions WHERE name = ?",
			    SQL_VALUES(SQL_TEXT(name)));
}

struct error *store_rename_session(struct store_writer *w, const char *from, const char *to)
{
	struct sql *sql = begin_edit(w);

	if (has_session(sql, to) || streq(from, to))
		sql_fail(sql, error_remedy(error_new("there is already a session called %s", to),
					   "Choose another name."));
	if (!has_session(sql, from))
		sql_fail(sql, error_new("nothing has been recorded in the session %s", from));
	sql_run(sql, "UPDATE sessions SET name = ? WHERE name = ?",
		SQL_VALUES(SQL_TEXT(to), SQL_TEXT(from)));
	return end_edit(w);
}

struct error *store_drop_session(struct store_writer *w, const char *name)
{
	struct sql *sql = begin_edit(w);

	if (!has_session(sql, name) && !streq(name, CURRENT_SESSION))
		sql_fail(sql, error_new("there is no session called %s", name));
	retention_drop_session(sql, name);
	sweep(w);
	sql_script(sql, "PRAGMA incremental_vacuum");
	return end_edit(w);
}

struct error *store_trim(struct store_writer *w, int64_t now)
{
	begin_edit(w);
	w->now = now;
	/* The last recorder may have left names unused, and only its own process knew. */
	w->has_unused_names |= w->swept_at < now - w->limits.age;
	apply_limits(w, 0);
	return end_edit(w);
}

struct error *store_update_totals(struct store_writer *w)
{
	return update_stale_totals(w->file.path);
}

void store_recover(const char *path)
{
	_cleanup_(store_writer_destroyp) struct store_writer *w = NULL;

	if (failed(reopen(path, &w)))
		return;
	store_disconnect(w);
	error_destroy(store_update_totals(w));
}

struct error *store_add_late_loss(struct store_writer *w, const struct loss *loss)
{
	w->run = sql_value_of(begin_edit(w), "SELECT max(id) FROM runs", NULL);
	if (w->run) {
		store_add_loss(w, loss);
		store_add_note(
			w,
			"some samples were never written, because the disk was full or the recorder was killed");
		sql_run(&w->sql, "UPDATE runs SET end_time = max(end_time, ?) WHERE id = ?",
			SQL_VALUES(SQL_INT(loss->last_time), SQL_INT(w->run)));
	}
	return end_edit(w);
}

bool store_is_in_place(const struct store_writer *w)
{
	struct stat own, named;

	return w->file.path && fstat(w->file.fd, &own) == 0 && stat(w->file.path, &named) == 0 &&
	       is_same_file(&own, &named);
}

uint64_t store_size(const struct store_writer *w)
{
	struct stat st;

	return fstat(w->file.fd, &st) == 0 ? st.st_size : 0;
}
