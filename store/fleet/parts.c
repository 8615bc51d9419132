// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/fleet/parts.h"

#include <inttypes.h>

#include "store/fleet/row_binary.h"
#include "store/sql.h"

#define MINUTE (60 * NS_PER_S)
/* Where a run's losses go. Samples that never arrived go under their segment's id, negated. */
#define LOSS_SEGMENT 0
/* Added to the version of a part that must win over its original, which has more samples. */
#define SUPERSEDES (UINT64_C(1) << 48)

void part_list_deinit(struct part_list *list)
{
	hash_deinit(&list->parts);
	string_pool_deinit(&list->strings);
}

int64_t run_clock_offset(const struct recorded_run *run)
{
	return run->info.start_time - run->info.start_clock - run->origin.shift;
}

uint64_t part_version(const struct part *part)
{
	uint64_t version = part->samples + part->throttled_time + part->frozen_time +
			   (part->supersedes ? SUPERSEDES : 0);

	array_for_each(count, part->losses)
		version += *count;
	return version;
}

uint64_t part_samples_on_server(const struct part *part)
{
	return part->key.segment > 0 ? part->on_server % SUPERSEDES : 0;
}

static const char *kept(struct part_list *list, const char *text)
{
	return string_pool_intern(&list->strings, text);
}

static int64_t time_at(sqlite3_stmt *row, int column)
{
	return MIN(MAX(sql_int(row, column), 0), INT64_MAX / 2);
}

/* Starts the part afresh if this is the first that the current listing has of it. */
static struct part *extend_part(struct part_list *list, struct part_key key, const char *host,
				const char *session, int64_t first_time, int64_t last_time)
{
	struct part *part = hash_get(&list->parts, key);

	if (!part->in_file)
		*part = (struct part){ key,
				       kept(list, host),
				       kept(list, session),
				       .first_time = first_time,
				       .in_file = true,
				       .on_server = part->on_server };
	part->first_time = MIN(part->first_time, first_time);
	part->last_time = MAX(part->last_time, last_time);
	return part;
}

static struct part_key key_of(struct part_list *list, const struct recorded_run *run,
			      int64_t segment, int64_t time)
{
	return (struct part_key){ kept(list, run->origin.recording), run_clock_offset(run), segment,
				  (time - run->origin.shift) / MINUTE };
}

static void list_samples(struct part_list *list, struct recording *r,
			 const struct recorded_segment *segment)
{
	const struct recorded_run *run = &r->runs.items[segment->run];
	int64_t latest = 0;

	sql_for_each_row(
		row, r->sql,
		"SELECT id, first_time, last_time, samples FROM chunks WHERE segment = ? ORDER BY id",
		SQL_VALUES(SQL_INT(segment->id))) {
		latest = MAX(latest, time_at(row, 1));
		struct part *part = extend_part(list, key_of(list, run, segment->origin.id, latest),
						run->info.host, run->info.session, time_at(row, 1),
						time_at(row, 2));

		part->chunks = (struct chunk_range){ segment->id,
						     part->chunks.first ?: sql_int(row, 0),
						     sql_int(row, 0) };
		part->samples += sql_int(row, 3);
		part->supersedes = segment->origin.supersedes;
	}
	if (!list->oldest_seen && streq(run->origin.recording, r->uuid ?: ""))
		list->oldest_seen = segment->id;
}

static void list_losses(struct part_list *list, const struct recording *r)
{
	vec_for_each(entry, &r->losses) {
		const struct recorded_run *run = &r->runs.items[entry->run];
		const struct loss *loss = &entry->loss;
		struct part *part = extend_part(list,
						key_of(list, run, LOSS_SEGMENT, loss->first_time),
						run->info.host, run->info.session, loss->first_time,
						loss->last_time);

		part->losses[loss->kind] += loss->count;
		*(loss->kind == LOSS_FROZEN ? &part->frozen_time : &part->throttled_time) +=
			loss->duration;
	}
}

static struct error *ask_versions(struct part_list *list, struct http *http, const char *recording,
				  int64_t since)
{
	_cleanup_vec_ buffer statement = {}, answer = {};

	buffer_puts(
		&statement,
		"SELECT run, segment, toUInt32(minute), max(version) FROM parts WHERE recording = ");
	row_put_literal(&statement, recording);
	buffer_printf(&statement,
		      " AND last_time >= %" PRId64
		      " GROUP BY run, segment, minute FORMAT RowBinary",
		      since);
	TRY(http_select(http, buffer_string(&statement), &answer));
	struct cursor c = buffer_cursor(&answer);

	while (cursor_left(&c)) {
		struct part_key key = { .recording = recording };

		key.run = (int64_t)cursor_u64(&c);
		key.segment = (int64_t)cursor_u64(&c);
		key.minute = cursor_u32(&c) / (MINUTE / NS_PER_S);
		hash_get(&list->parts, key)->on_server = cursor_u64(&c);
	}
	return http_check_answer(http, c.bad);
}

/* Another machine can have a clone of the recording, whose later runs are not this file's. */
static bool has_had_run(struct recording *r, int64_t offset)
{
	vec_for_each(run, &r->runs) {
		if (run_clock_offset(run) == offset)
			return true;
	}
	return sql_value_of(r->sql, "SELECT 1 FROM deleted_segments WHERE clock_offset = ?",
			    SQL_VALUES(SQL_INT(offset)));
}

static struct error *ask_newest_sent(struct part_list *list, struct recording *r, struct http *http)
{
	_cleanup_vec_ buffer statement = {}, answer = {};

	buffer_puts(
		&statement,
		"SELECT run, toInt64(max(abs(segment))) AS newest FROM parts WHERE recording = ");
	row_put_literal(&statement, r->uuid ?: "");
	buffer_puts(&statement, " GROUP BY run ORDER BY newest DESC FORMAT RowBinary");
	TRY(http_select(http, buffer_string(&statement), &answer));
	struct cursor c = buffer_cursor(&answer);

	while (cursor_left(&c) && !list->newest_sent) {
		int64_t offset = (int64_t)cursor_u64(&c), newest = (int64_t)cursor_u64(&c);

		list->newest_sent = has_had_run(r, offset) ? MAX(newest, 0) : 0;
	}
	return http_check_answer(http, c.bad);
}

/*
 * Parts are sent in order, so the segments before this one are accounted for. What a recording
 * deleted before anyone tried to push it is not a loss to the fleet.
 */
static int64_t first_unaccounted(const struct part_list *list)
{
	return list->newest_sent ?: list->oldest_seen ?: INT64_MAX;
}

static struct error *ask_server(struct part_list *list, struct recording *r, struct http *http,
				bool has_deleted)
{
	_cleanup_(string_pool_deinit) struct string_pool asked = {};
	int64_t since = INT64_MAX, shift = 0;

	vec_for_each(part, &list->parts)
		since = part->in_file ? MIN(since, part->first_time) : since;
	list->newest_sent = 0;
	if (has_deleted) {
		TRY(ask_newest_sent(list, r, http));
		since = MIN(
			since,
			sql_value_of(r->sql, "SELECT min(first_time) FROM deleted_segments WHERE id >= ?", SQL_VALUES(SQL_INT(first_unaccounted(list)))) ?:
				since);
	}
	/* The server may have the original of a run whose times were shifted. */
	vec_for_each(run, &r->runs)
		shift = MAX(shift, run->origin.shift);
	for (size_t i = 0; i <= r->runs.len; i++) {
		const char *recording = kept(list, i < r->runs.len ?
							   r->runs.items[i].origin.recording :
						   r->uuid ?:
							     "");
		size_t known = asked.strings.len;

		if (string_pool_id(&asked, recording) > known)
			TRY(ask_versions(list, http, recording, MAX(since, shift) - shift));
	}
	list->asked_of = kept(list, r->uuid ?: "");
	return NULL;
}

static uint64_t segment_samples_on_server(const struct part_list *list, struct part_key key)
{
	uint64_t samples = 0;

	vec_for_each(part, &list->parts) {
		if (part->key.segment == key.segment && part->key.run == key.run &&
		    part->key.recording == key.recording)
			samples += part_samples_on_server(part);
	}
	return samples;
}

/* What the daemon deleted before the server had it is sent as a loss. */
static void list_missed(struct part_list *list, struct recording *r)
{
	sql_for_each_row(row, r->sql,
			 "SELECT id, clock_offset, host, session, first_time, last_time, samples"
			 " FROM deleted_segments WHERE id >= ? ORDER BY id",
			 SQL_VALUES(SQL_INT(first_unaccounted(list)))) {
		struct part_key key = { list->asked_of, sql_int(row, 1), sql_int(row, 0),
					time_at(row, 4) / MINUTE };
		uint64_t samples = sql_int(row, 6);
		uint64_t arrived =
			key.segment <= list->newest_sent ? segment_samples_on_server(list, key) : 0;

		key.segment = -key.segment;
		if (arrived < samples)
			extend_part(list, key, sql_text(row, 2), sql_text(row, 3), time_at(row, 4),
				    time_at(row, 5))
				->losses[LOSS_DROPPED] = samples - arrived;
	}
}

/*
 * Losses that have left the file still wait to be sent, and list_missed() needs the newest segment.
 */
static void forget_old_parts(struct part_list *list)
{
	for (size_t i = list->parts.len; i-- > 0;) {
		struct part *part = &list->parts.items[i];

		if (part->in_file ||
		    (part->key.segment == LOSS_SEGMENT && part->on_server < part_version(part)))
			continue;
		*part = (struct part){ part->key, .on_server = part->on_server };
		if (part->key.segment != list->newest_sent || !part->on_server)
			hash_remove(&list->parts, part);
	}
}

static void note_on_server(struct part_list *list, const struct part *part)
{
	if (part->on_server && part->key.recording == list->asked_of)
		list->newest_sent = MAX(list->newest_sent, llabs(part->key.segment));
}

struct error *part_list_update(struct part_list *list, struct recording *r, struct http *http)
{
	bool has_deleted = sql_has_table(r->sql, "deleted_segments");
	const char *uuid = kept(list, r->uuid ?: "");

	if (list->listed != uuid)
		list->oldest_seen = 0;
	list->listed = uuid;
	vec_for_each(part, &list->parts)
		part->in_file = false;
	vec_for_each(segment, &r->segments)
		list_samples(list, r, segment);
	list_losses(list, r);
	if (list->asked_of != uuid)
		TRY(ask_server(list, r, http, has_deleted));
	vec_for_each(part, &list->parts) {
		if (part->in_file)
			note_on_server(list, part);
	}
	if (has_deleted)
		list_missed(list, r);
	forget_old_parts(list);
	return sql_check(r->sql);
}

void part_list_mark_sent(struct part_list *list, struct part *part)
{
	part->on_server = part_version(part);
	note_on_server(list, part);
}

void part_list_doubt(struct part_list *list)
{
	list->asked_of = NULL;
}
