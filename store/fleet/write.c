// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/fleet/write.h"

#include <sys/random.h>

#include "store/event_name.h"
#include "store/fleet/parts.h"
#include "store/fleet/row_binary.h"

#define MINUTE (60 * NS_PER_S)
#define BATCH_SIZE (16 * MIB)
/* ClickHouse refuses an insert that spans a hundred partitions, which are weeks. */
#define BATCH_PARTS 64

struct fleet_writer {
	struct http *http;
	const char *host, *labels;
	struct part_list list;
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
	part_list_deinit(&w->list);
	hash_deinit(&w->described);
	array_for_each(rows, w->rows)
		vec_deinit(rows);
	vec_deinit(&w->batch);
	free(w);
}

static const char *host_of(const struct fleet_writer *w, const struct run_info *run)
{
	return w->host ?: run->host;
}

/* Takes back the row that starts at @start, if it has been sent before. */
static void keep_if_new(struct fleet_writer *w, buffer *rows, size_t start)
{
	size_t known = w->described.len;

	if (hash_intern(&w->described,
			hash_bytes(rows->items + start, rows->len - start, rows - w->rows)) < known)
		rows->len = start;
}

/* Only a recording's last run can still be going on. */
static enum fleet_run_state state_of(const struct recording *r, const struct recorded_run *run)
{
	if (run->info.complete)
		return FLEET_RUN_COMPLETE;
	return r->file.live && run == vec_last(&r->runs) ? FLEET_RUN_OPEN : FLEET_RUN_KILLED;
}

/* Until all its parts @have_arrived, a run is open whatever became of it. */
static void describe_runs(struct fleet_writer *w, const struct recording *r, bool have_arrived)
{
	vec_for_each(run, &r->runs) {
		buffer *b = &w->rows[FLEET_RUNS];
		size_t start = b->len;

		row_put_text(b, run->origin.recording);
		row_put_uint(b, run_clock_offset(run), 8);
		row_put_uint(b, run->origin.id, 8);
		row_put_text(b, host_of(w, &run->info));
		row_put_text(b, run->info.session);
		row_put_uint(b, run->info.start_time, 8);
		row_put_uint(b, run->info.end_time, 8);
		row_put_uint(b, have_arrived ? state_of(r, run) : FLEET_RUN_OPEN, 8);
		keep_if_new(w, b, start);
	}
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

		w->progress->sent +=
			part->samples - MIN(part->samples, part_samples_on_server(part));
		w->progress->missed += part_is_missed(part) ? part->losses[LOSS_DROPPED] : 0;
		part_list_mark_sent(&w->list, part);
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
	row_put_text(b, part->key.recording);
	row_put_uint(b, part->key.run, 8);
	row_put_uint(b, part->key.segment, 8);
	row_put_time(b, part->key.minute * MINUTE);
	row_put_uint(b, part_version(part), 8);
	row_put_uint(b, w->push, 8);
	row_put_text(b, w->host ?: part->host);
	row_put_text(b, part->session);
	row_put_uint(b, part->first_time, 8);
	row_put_uint(b, part->last_time, 8);
	row_put_uint(b, part->samples, 8);
	row_put_uint(b, part->losses[LOSS_DROPPED], 8);
	row_put_uint(b, part->losses[LOSS_THROTTLED], 8);
	row_put_uint(b, part->throttled_time, 8);
	row_put_uint(b, part->losses[LOSS_MAPS], 8);
	row_put_uint(b, part->losses[LOSS_FROZEN], 8);
	row_put_uint(b, part->frozen_time, 8);
	vec_push(&w->batch, part);
	return w->batch.len < BATCH_PARTS ? NULL : flush(w);
}

static int compare_parts(const void *a, const void *b)
{
	const struct part_key *x = &(*(struct part *const *)a)->key,
			      *y = &(*(struct part *const *)b)->key;

	return COMPARE(llabs(x->segment), llabs(y->segment)) ?: COMPARE(x->minute, y->minute);
}

static struct error *send_parts(struct fleet_writer *w, const struct recording *r,
				fleet_part_fn *name, void *data)
{
	_cleanup_vec_ VEC(struct part *) due = {};

	vec_for_each(part, &w->list.parts) {
		w->progress->known += MIN(part->samples, part_samples_on_server(part));
		if (part->on_server < part_version(part))
			vec_push(&due, part);
	}
	vec_sort(&due, compare_parts);
	if (due.len) {
		describe(w, r);
		describe_runs(w, r, false);
	}
	vec_for_each(part, &due)
		TRY(send_part(w, *part, name, data));
	TRY(flush(w));
	describe_runs(w, r, true);
	return flush(w);
}

struct error *fleet_writer_push(struct fleet_writer *w, struct recording *recording,
				fleet_part_fn *name, void *data, struct fleet_progress *ret)
{
	*ret = (struct fleet_progress){};
	w->progress = ret;
	TRY(part_list_update(&w->list, recording, w->http));
	struct error *err = send_parts(w, recording, name, data);

	if (err) {
		/*
		 * A request that failed may have been carried out, so nothing of it is sent again.
		 */
		array_for_each(rows, w->rows)
			rows->len = 0;
		w->batch.len = 0;
		part_list_doubt(&w->list);
		hash_deinit(&w->described);
	}
	return err;
}
