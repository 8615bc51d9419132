// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/scan.h"

#include "store/sql.h"

struct scanner {
	struct recording *recording;
	struct scan *scan;
	struct chunk_codec *codec;
	struct segment segment;
	struct samples samples;
	/* Of the segment's totals. */
	VEC(struct row_weight {
		int64_t row;
		uint32_t event;
		uint64_t samples, weight;
	}) rows;
	VEC(uint64_t) event_weights;
};

/* Adds up the last number of each [cpu, samples, weight] in a row's `cpus`. */
static uint64_t weight_over_cpus(const char *list)
{
	uint64_t sum = 0, number = 0;

	for (const char *s = list ?: ""; *s; s++) {
		sum += *s == ']' ? number : 0;
		number = *s >= '0' && *s <= '9' ? 10 * number + (uint64_t)(*s - '0') : 0;
	}
	return sum;
}

/* Chunks and totals are each other's check, so a row that either has lost is noticed. */
static void check_totals(struct recording *r, struct recorded_segment *segment, uint64_t samples)
{
	segment->totals_checked = samples == segment->samples_in_totals;
	if (!segment->totals_checked)
		recording_sums_differ(r, segment->id);
}

/*
 * A row's weight is also in its list of CPUs. Reading every such list would double the time of a
 * report on a large machine, so of many rows this checks those that could change a result by a
 * percent or more.
 */
static void check_weights(struct scanner *s, const struct recorded_segment *segment)
{
	struct recording *r = s->recording;

	vec_for_each(row, &s->rows) {
		if ((row->weight &&
		     row->weight == row->samples * r->events.items[row->event].info.period) ||
		    (s->rows.len > 100 && row->samples < segment->samples / 100 &&
		     row->weight < s->event_weights.items[row->event] / 100))
			continue;
		sql_for_each_row(cpus, r->sql,
				 "SELECT cpus FROM totals WHERE segment = ? AND row = ?",
				 SQL_VALUES(SQL_INT(segment->id), SQL_INT(row->row))) {
			if (row->weight != weight_over_cpus(sql_text(cpus, 0)))
				recording_sums_differ(r, segment->id);
		}
	}
}

static void scan_totals(struct scanner *s, struct recorded_segment *segment)
{
	struct recording *r = s->recording;
	uint64_t samples = 0;
	_cleanup_free_ char *process = NULL;
	struct total last = { .domain = UINT32_MAX };

	s->rows.len = s->event_weights.len = 0;
	vec_extend_to(&s->event_weights, r->events.len);
	sql_for_each_row(row, r->sql,
			 "SELECT event, domain, function, mode, process, samples, weight, row"
			 " FROM totals WHERE segment = ?",
			 SQL_VALUES(SQL_INT(segment->id))) {
		struct total total = {
			.event = recording_position(r, &r->events, sql_int(row, 0)),
			.domain = recording_position(r, &r->domains, sql_int(row, 1)),
			.function = recording_position(r, &r->functions, sql_int(row, 2)),
			.mode = name_lookup(mode_names, sql_text(row, 3), MODE_UNKNOWN),
			.process = sql_text(row, 4),
			.samples = sql_int(row, 5),
			.weight = sql_int(row, 6),
		};

		total.in_last_context = total.domain == last.domain && total.mode == last.mode &&
					process && total.process && streq(total.process, process);
		if (!total.in_last_context) {
			free(process);
			process = xstrdup(total.process);
			last = total;
		}
		if (r->sql->err || total.event >= s->event_weights.len)
			continue;
		samples += total.samples;
		s->event_weights.items[total.event] += total.weight;
		vec_push(&s->rows, { sql_int(row, 7), total.event, total.samples, total.weight });
		s->scan->total(s->scan, &total);
	}
	check_weights(s, segment);
	check_totals(r, segment, samples);
}

static void load_processes(struct scanner *s, int64_t segment)
{
	struct string_pool *strings = &s->segment.dictionary.strings;
	struct recording *r = s->recording;

	sql_for_each_row(row, r->sql, "SELECT * FROM processes WHERE segment = ?",
			 SQL_VALUES(SQL_INT(segment))) {
		struct recorded_process *process = hash_get(&s->segment.processes, sql_int(row, 0));

		process->domain = recording_position(r, &r->domains, sql_int(row, 2));
		process->pid = (int32_t)sql_int_or(row, 3, UNKNOWN);
		process->generation = sql_int(row, 4);
		process->name = string_pool_intern(strings, sql_text(row, 5));
		process->ppid = (int32_t)sql_int_or(row, 6, UNKNOWN);
		process->command = string_pool_intern(strings, sql_text(row, 7));
	}
}

static bool decoded(struct recording *r, struct error *err)
{
	if (err)
		sql_fail(r->sql, error_prefix(err, "%s", r->path));
	return !err;
}

static void load_dictionary(struct scanner *s, struct cursor blob)
{
	struct recording *r = s->recording;
	struct dictionary *d = &s->segment.dictionary;
	size_t frame = d->frames.len, context = d->contexts.len;

	if (!decoded(r, dictionary_decode(s->codec, blob, d)))
		return;
	for (; frame < d->frames.len && !r->sql->err; frame++) {
		uint32_t *function = &d->frames.items[frame].function;

		*function = recording_position(r, &r->functions, *function);
	}
	for (; context < d->contexts.len && !r->sql->err; context++) {
		uint32_t *process = &d->contexts.items[context].process;

		*process = recording_position(r, &s->segment.processes, *process);
	}
}

static uint32_t event_position(uint32_t id, void *recording)
{
	struct recording *r = recording;

	return recording_position(r, &r->events, id);
}

static void load_samples(struct scanner *s, struct cursor blob, int64_t time_unit)
{
	if (decoded(s->recording,
		    samples_decode(s->codec, blob, time_unit, &s->segment.dictionary, &s->samples)))
		samples_map_events(&s->samples, event_position, s->recording);
}

/* Visits the chunks after @after_chunk. Those before it still build the dictionary. */
static void scan_chunks(struct scanner *s, const struct recorded_segment *segment,
			int64_t after_chunk)
{
	struct recording *r = s->recording;
	uint64_t samples = 0;

	s->segment.recorded = segment;
	load_processes(s, segment->id);
	s->scan->begin_segment(s->scan);
	sql_for_each_row(
		row, r->sql,
		"SELECT time_unit, dictionary,"
		"  CASE WHEN id > ?2 AND last_time >= ?3 AND first_time < ?4 THEN data END, samples, first_time"
		" FROM chunks WHERE segment = ?1 AND id <="
		"  (SELECT max(id) FROM chunks WHERE segment = ?1 AND first_time < ?4 AND id <= ?5)"
		" ORDER BY id",
		SQL_VALUES(SQL_INT(segment->id), SQL_INT(after_chunk), SQL_INT(s->scan->from),
			   SQL_INT(s->scan->to),
			   SQL_INT(s->scan->chunks ? s->scan->chunks->last : INT64_MAX))) {
		s->segment.samples_before = samples;
		samples += sql_int(row, 3);
		load_dictionary(s, sql_blob(row, 1));
		if (r->sql->err || sqlite3_column_type(row, 2) == SQLITE_NULL)
			continue;
		s->segment.chunk_start = MIN(MAX(sql_int(row, 4), 0), INT64_MAX / 2);
		load_samples(s, sql_blob(row, 2), sql_int(row, 0));
		if (s->samples.list.len != (uint64_t)sql_int(row, 3))
			recording_sums_differ(r, segment->id);
		if (!r->sql->err)
			s->scan->chunk(s->scan, &s->segment, &s->samples);
	}
	hash_deinit(&s->segment.processes);
	dictionary_deinit(&s->segment.dictionary);
}

static void scan_segment(struct scanner *s, struct recorded_segment *segment)
{
	const struct scan *scan = s->scan;
	int64_t covered = scan->chunks ? scan->chunks->first - 1 : 0;

	if (segment->last_time < scan->from || segment->first_time >= scan->to)
		return;
	if (scan->total && segment->first_time >= scan->from && segment->last_time < scan->to) {
		scan_totals(s, segment);
		covered = segment->totals_chunk;
	} else if (!segment->totals_checked) {
		check_totals(s->recording, segment,
			     sql_value_of(s->recording->sql,
					  "SELECT sum(samples) FROM totals WHERE segment = ?",
					  SQL_VALUES(SQL_INT(segment->id))));
	}
	if (covered < segment->last_chunk) {
		s->codec = s->codec ?: chunk_codec_create();
		scan_chunks(s, segment, covered);
	}
}

struct error *recording_scan(struct recording *recording, struct scan *scan)
{
	struct scanner s = { .recording = recording, .scan = scan };

	if (scan->chunks) {
		scan_segment(&s, recording_segment(recording, scan->chunks->segment));
	} else if (scan->run) {
		vec_for_each(position, &scan->run->segments)
			scan_segment(&s, &recording->segments.items[*position]);
	} else {
		vec_for_each(segment, &recording->segments)
			scan_segment(&s, segment);
	}
	chunk_codec_destroy(s.codec);
	samples_deinit(&s.samples);
	vec_deinit(&s.rows);
	vec_deinit(&s.event_weights);
	return sql_check(recording->sql);
}

struct error *recording_list_chunks(struct recording *recording, chunk_list *ret)
{
	vec_for_each(segment, &recording->segments) {
		uint64_t before = 0;

		sql_for_each_row(
			row, recording->sql,
			"SELECT id, first_time, last_time, samples FROM chunks WHERE segment = ? ORDER BY id",
			SQL_VALUES(SQL_INT(segment->id))) {
			vec_push(ret, { segment->id, sql_int(row, 0), sql_int(row, 1),
					sql_int(row, 2), sql_int(row, 3), before });
			before += vec_last(ret)->samples;
		}
	}
	return sql_check(recording->sql);
}
