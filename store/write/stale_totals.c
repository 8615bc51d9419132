// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/write/stale_totals.h"

#include "store/scan.h"
#include "store/totals.h"

struct recount {
	struct scan scan;
	const struct recording *recording;
	struct totals totals;
	struct samples samples;
};

static bool is_stale(const struct recorded_segment *segment)
{
	return segment->totals_chunk < segment->last_chunk;
}

bool recording_has_stale_totals(const struct recording *r)
{
	vec_for_each(segment, &r->segments) {
		if (is_stale(segment))
			return true;
	}
	return false;
}

static void begin_segment(struct scan *scan _unused_)
{
}

static uint32_t event_id(uint32_t position, void *recording)
{
	return ((const struct recording *)recording)->events.items[position].key;
}

/* A scan gives positions in the recording's tables, and totals hold row ids. */
static void count_chunk(struct scan *scan, const struct segment *segment,
			const struct samples *samples)
{
	struct recount *c = container_of(scan, struct recount, scan);
	_cleanup_(dictionary_deinit) struct dictionary added = {};
	const struct dictionary *d = &segment->dictionary;
	const struct recording *r = c->recording;

	for (size_t i = c->totals.context_groups.len; i < d->contexts.len; i++) {
		const struct recorded_process *process =
			&segment->processes.items[d->contexts.items[i].process];

		totals_add_context(&c->totals, r->domains.items[process->domain].key, process->name,
				   d->contexts.items[i].mode);
	}
	for (size_t i = c->totals.frame_functions.len; i < d->frames.len; i++)
		vec_push(&added.frames,
			 { .function = r->functions.items[d->frames.items[i].function].key });
	for (size_t i = c->totals.node_functions.len; i < d->nodes.len; i++)
		vec_push(&added.nodes, d->nodes.items[i]);
	samples_clear(&c->samples);
	vec_for_each(sample, &samples->list)
		samples_copy(&c->samples, samples, sample);
	samples_map_events(&c->samples, event_id, (void *)r);
	totals_add_chunk(&c->totals, &added, &c->samples);
}

static struct error *recount(struct recording *r, const struct recorded_segment *segment,
			     struct sql *sql)
{
	const struct chunk_range all = { segment->id, 1, segment->last_chunk };
	struct recount c = { { INT64_MIN, INT64_MAX, .begin_segment = begin_segment,
			       .chunk = count_chunk, .chunks = &all },
			     .recording = r };
	struct error *err = recording_scan(r, &c.scan);

	if (!err) {
		totals_write(&c.totals, sql, segment->id);
		sql_run(sql, "UPDATE segments SET totals_chunk = ? WHERE id = ?",
			SQL_VALUES(SQL_INT(segment->last_chunk), SQL_INT(segment->id)));
	}
	totals_deinit(&c.totals);
	samples_deinit(&c.samples);
	return err;
}

/* The file is in WAL mode, so one connection can write while the other reads. */
struct error *update_stale_totals(const char *path)
{
	_cleanup_(recording_closep) struct recording *r = NULL;
	_cleanup_(sql_close) struct sql sql = {};

	TRY(sql_open(&sql, path, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW));
	if (!sql_value_of(
		    &sql,
		    "SELECT 1 FROM segments s WHERE totals_chunk < (SELECT max(id) FROM chunks WHERE segment = s.id)",
		    NULL))
		return sql_check(&sql);
	TRY(recording_open(path, &r));
	sql_script(&sql, "BEGIN IMMEDIATE");
	vec_for_each(segment, &r->segments) {
		if (is_stale(segment))
			TRY(recount(r, segment, &sql));
	}
	sql_script(&sql, "COMMIT");
	return sql_check(&sql);
}
