// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/fleet/write.h"

#include <inttypes.h>
#include <sys/random.h>

#include "store/event_name.h"
#include "store/fleet/row_binary.h"
#include "store/sql.h"

#define MINUTE (60 * NS_PER_S)
#define BATCH_SIZE (16 * MIB)
/* ClickHouse refuses an insert that spans a hundred partitions, which are weeks. */
#define BATCH_PARTS 64
/* Where a run's losses go. Samples that never arrived go under their segment's id, negated. */
#define LOSS_SEGMENT 0

struct part {
	struct part_key {
		/* Its clock's offset: clones share ids, and dropping old samples moves its start.
		 */
		int64_t run;
		int64_t segment, minute;
	} key;
	const char *recording, *host, *session;
	struct chunk_range chunks;
	int64_t first_time, last_time;
	uint64_t samples, losses[LOSS_KIND_COUNT], throttled_time;
	bool in_file;
	uint64_t on_server; /* the version there */
};

struct fleet_writer {
	struct http *http;
	const char *host, *labels;
	struct string_pool strings;
	HASH_TABLE(struct part) parts;
	const char *asked_of; /* the recording whose parts on the server are known */
	HASH_TABLE(struct { uint64_t key; })
	described; /* hashes of the catalogue's rows that are there */

	/* What has yet to be sent. */
	buffer rows[FLEET_TABLE_COUNT];
	VEC(struct part *) batch;
	uint64_t push;
	struct fleet_progress *progress;
};

struct fleet_writer *fleet_writer_create(struct http *http, const char *host, const char *labels)
{
	struct fleet_writer *w = new0(struct fleet_writer);

	*w = (struct fleet_writer){ .http = http, .host = host, .labels = labels };
	return w;
}

void fleet_writer_destroy(struct fleet_writer *w)
{
	string_pool_deinit(&w->strings);
	hash_deinit(&w->parts);
	hash_deinit(&w->described);
	array_for_each(rows, w->rows)
		vec_deinit(rows);
	vec_deinit(&w->batch);
	free(w);
}

/* It only grows, as the part does. */
static uint64_t version_of(const struct part *part)
{
	uint64_t version = part->samples + part->throttled_time;

	array_for_each(count, part->losses)
		version += *count;
	return version;
}

static const char *host_of(struct fleet_writer *w, const struct run_info *run)
{
	return string_pool_intern(&w->strings, w->host ?: run->host);
}

static struct part *part_at(struct fleet_writer *w, const struct recording *r, uint32_t run,
			    int64_t segment, int64_t minute, int64_t first_time, int64_t last_time)
{
	const struct run_info *info = &r->runs.items[run].info;
	struct part *part =
		hash_get(&w->parts, { info->start_time - info->start_clock, segment, minute });

	if (!part->in_file)
		*part = (struct part){ part->key,
				       string_pool_intern(&w->strings, r->uuid),
				       host_of(w, info),
				       string_pool_intern(&w->strings, info->session),
				       .first_time = first_time,
				       .in_file = true,
				       .on_server = part->on_server };
	part->first_time = MIN(part->first_time, first_time);
	part->last_time = MAX(part->last_time, last_time);
	return part;
}

static struct error *list_parts(struct fleet_writer *w, struct recording *r)
{
	vec_for_each(part, &w->parts)
		part->in_file = false;
	vec_for_each(segment, &r->segments) {
		int64_t minute = 0;

		sql_for_each_row(row, r->sql,
				 "SELECT id, first_time, last_time, samples FROM chunks"
				 " WHERE segment = ? ORDER BY id",
				 SQL_VALUES(SQL_INT(segment->id))) {
			minute = MAX(minute, sql_int(row, 1) / MINUTE);
			struct part *part = part_at(w, r, segment->run, segment->id, minute,
						    sql_int(row, 1), sql_int(row, 2));

			part->chunks = (struct chunk_range){ segment->id,
							     part->chunks.first ?: sql_int(row, 0),
							     sql_int(row, 0) };
			part->samples += sql_int(row, 3);
		}
	}
	vec_for_each(entry, &r->losses) {
		const struct loss *loss = &entry->loss;
		struct part *part = part_at(w, r, entry->run, LOSS_SEGMENT,
					    loss->first_time / MINUTE, loss->first_time,
					    loss->last_time);

		part->losses[loss->kind] += loss->count;
		part->throttled_time += loss->duration;
	}
	return sql_check(r->sql);
}

static struct error *ask_what_is_there(struct fleet_writer *w, const struct recording *r)
{
	const char *uuid = string_pool_intern(&w->strings, r->uuid ?: "");
	_cleanup_vec_ buffer statement = {}, answer = {};
	int64_t since = INT64_MAX;

	if (w->asked_of == uuid)
		return NULL;
	vec_for_each(part, &w->parts)
		since = MIN(since, part->first_time);
	buffer_puts(&statement, "SELECT run, segment, toUInt32(minute), max(version) FROM parts"
				" WHERE recording = ");
	row_put_literal(&statement, uuid);
	buffer_printf(&statement,
		      " AND last_time >= %" PRId64
		      " GROUP BY run, segment, minute FORMAT RowBinary",
		      since);
	TRY(http_select(w->http, buffer_string(&statement), &answer));
	struct cursor c = buffer_cursor(&answer);

	while (cursor_left(&c)) {
		struct part_key key;

		key.run = (int64_t)cursor_u64(&c);
		key.segment = (int64_t)cursor_u64(&c);
		key.minute = cursor_u32(&c) / (MINUTE / NS_PER_S);
		uint64_t version = cursor_u64(&c);
		struct part *part = hash_find(&w->parts, key);

		if (part)
			part->on_server = version;
	}
	TRY(http_check_answer(w->http, c.bad));
	w->asked_of = uuid;
	return NULL;
}

/* What left the file before the server had it turns into a loss, which is still to be sent. */
static void retire_parts(struct fleet_writer *w)
{
	for (size_t i = w->parts.len; i-- > 0;) {
		struct part part = w->parts.items[i];

		if (part.in_file || (!part.samples && part.on_server < version_of(&part)))
			continue;
		hash_remove(&w->parts, &w->parts.items[i]);
		if (part.on_server >= part.samples)
			continue;
		part.key.segment = -part.key.segment;
		part.losses[LOSS_DROPPED] = part.samples - part.on_server;
		part.samples = part.on_server = 0;
		*hash_get(&w->parts, part.key) = part;
		w->progress->missed += part.losses[LOSS_DROPPED];
	}
}

/* Takes back the row that starts at @start, if it has been sent before. */
static void keep_if_new(struct fleet_writer *w, buffer *rows, size_t start)
{
	size_t known = w->described.len;

	if (hash_intern(&w->described,
			hash_bytes(rows->items + start, rows->len - start, rows - w->rows)) < known)
		rows->len = start;
}

static void describe(struct fleet_writer *w, const struct recording *r)
{
	vec_for_each(event, &r->events) {
		const struct run_info *run = &r->runs.items[event->run].info;
		buffer *b = &w->rows[FLEET_EVENTS];
		size_t start = b->len;
		_cleanup_free_ char *name = event_name_on_pmu(event->info.name, event->info.pmu);

		row_put_text(b, host_of(w, run));
		row_put_text(b, run->session);
		row_put_text(b, name);
		row_put_text(b, event->info.encoding);
		row_put_text(b, event->info.unit);
		row_put_uint(b, event->info.period, 8);
		row_put_uint(b, event->info.frequency, 8);
		row_put_uint(b, event->info.unit_mask, 8);
		keep_if_new(w, b, start);
	}
	vec_for_each(domain, &r->domains) {
		buffer *b = &w->rows[FLEET_DOMAINS];
		size_t start = b->len;

		row_put_text(b, domain->info.name);
		row_put_text(b, domain_kind_names[domain->info.kind]);
		keep_if_new(w, b, start);
	}
	vec_for_each(image, &r->images) {
		buffer *b = &w->rows[FLEET_IMAGES];
		size_t start = b->len;

		row_put_text(b, image->info.path);
		row_put_text(b, image_kind_names[image->info.kind]);
		row_put_text(b, image->info.build_id);
		keep_if_new(w, b, start);
	}
}

/* The tables' order puts a part after its samples, and those after what they refer to. */
static struct error *flush(struct fleet_writer *w)
{
	for (enum fleet_table table = 0; table < FLEET_TABLE_COUNT; table++) {
		_cleanup_vec_ buffer statement = {};

		if (!w->rows[table].len)
			continue;
		buffer_puts(&statement, "INSERT INTO ");
		fleet_table_target(table, &statement);
		buffer_puts(&statement, " FORMAT RowBinary");
		TRY(http_insert(w->http, buffer_string(&statement), &w->rows[table]));
		w->rows[table].len = 0;
	}
	vec_for_each(entry, &w->batch) {
		struct part *part = *entry;

		w->progress->sent += part->samples ? part->samples - part->on_server : 0;
		part->on_server = version_of(part);
	}
	w->batch.len = 0;
	return NULL;
}

struct error *fleet_writer_add(struct fleet_writer *w, struct fleet_row *row)
{
	buffer *b = &w->rows[FLEET_SAMPLES];

	row->keys[FLEET_HOST].text = w->host ?: row->keys[FLEET_HOST].text;
	row->keys[FLEET_LABELS].text = w->labels;
	for (enum fleet_key key = 0; key < FLEET_KEY_COUNT; key++) {
		if (fleet_key_is_text(key))
			row_put_text(b, row->keys[key].text);
		else
			row_put_uint(b, row->keys[key].number, 8);
	}
	buffer_varint(b, row->stack.len);
	vec_for_each(frame, &row->stack)
		row_put_text(b, frame->image);
	buffer_varint(b, row->stack.len);
	vec_for_each(frame, &row->stack)
		row_put_text(b, frame->symbol);
	buffer_varint(b, row->stack.len);
	vec_for_each(frame, &row->stack)
		row_put_uint(b, frame->inlined, 1);
	row_put_time(b, row->time);
	row_put_uint(b, row->samples, 8);
	row_put_uint(b, row->weight, 8);
	row_put_double(b, row->squares);
	row_put_uint(b, w->push, 8);
	return b->len < BATCH_SIZE ? NULL : flush(w);
}

static struct error *send_part(struct fleet_writer *w, struct part *part, fleet_part_fn *name,
			       void *data)
{
	buffer *b = &w->rows[FLEET_PARTS];

	if (getrandom(&w->push, sizeof(w->push), 0) != sizeof(w->push))
		return error_errno("cannot get random bytes");
	if (part->samples)
		TRY(name(w, &part->chunks, data));
	row_put_text(b, part->recording);
	row_put_uint(b, part->key.run, 8);
	row_put_uint(b, part->key.segment, 8);
	row_put_time(b, part->key.minute * MINUTE);
	row_put_uint(b, version_of(part), 8);
	row_put_uint(b, w->push, 8);
	row_put_text(b, part->host);
	row_put_text(b, part->session);
	row_put_uint(b, part->first_time, 8);
	row_put_uint(b, part->last_time, 8);
	row_put_uint(b, part->samples, 8);
	row_put_uint(b, part->losses[LOSS_DROPPED], 8);
	row_put_uint(b, part->losses[LOSS_THROTTLED], 8);
	row_put_uint(b, part->throttled_time, 8);
	row_put_uint(b, part->losses[LOSS_MAPS], 8);
	vec_push(&w->batch, part);
	return w->batch.len < BATCH_PARTS ? NULL : flush(w);
}

static struct error *send_parts(struct fleet_writer *w, const struct recording *r,
				fleet_part_fn *name, void *data)
{
	bool described = false;

	vec_for_each(part, &w->parts) {
		w->progress->known += MIN(part->samples, part->on_server);
		if (part->on_server >= version_of(part))
			continue;
		if (!described)
			describe(w, r);
		described = true;
		TRY(send_part(w, part, name, data));
	}
	return flush(w);
}

struct error *fleet_writer_push(struct fleet_writer *w, struct recording *recording,
				fleet_part_fn *name, void *data, struct fleet_progress *ret)
{
	*ret = (struct fleet_progress){};
	w->progress = ret;
	TRY(list_parts(w, recording));
	TRY(ask_what_is_there(w, recording));
	retire_parts(w);
	struct error *err = send_parts(w, recording, name, data);

	if (err) {
		/* A request that failed may have been carried out, so nothing of it is sent again.
		 */
		array_for_each(rows, w->rows)
			rows->len = 0;
		w->batch.len = 0;
		w->asked_of = NULL;
		hash_deinit(&w->described);
	}
	return err;
}
