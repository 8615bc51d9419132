// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/fleet/read.h"

#include <inttypes.h>

#include "base/text/format.h"
#include "store/fleet/row_binary.h"
#include "store/migration.h"

/* ClickHouse takes 256 KiB of text and 50,000 terms in a statement, unless it is told otherwise. */
#define MAX_CONDITIONS (80 * KIB)
#define LATEST_TIME (UINT32_MAX * NS_PER_S)

#define FULLEST(column) "argMax(" column ", (version, push))"
#define OF_EACH_PART                                                           \
	" FROM parts WHERE last_time >= %" PRId64 " AND first_time < %" PRId64 \
	" GROUP BY recording, run, segment, minute"

struct answer {
	buffer bytes;
	struct cursor c;
};

static _printf_(3, 4) struct error *ask(struct http *http, struct answer *ret, const char *format,
					...)
{
	_cleanup_free_ char *text = format_arguments(format);
	_cleanup_free_ char *statement = xasprintf("%s FORMAT RowBinary", text);

	TRY(http_select(http, statement, &ret->bytes));
	ret->c = buffer_cursor(&ret->bytes);
	return NULL;
}

static int64_t time_of(struct cursor *c)
{
	int64_t time = (int64_t)cursor_u64(c);

	return MIN(MAX(time, 0), LATEST_TIME);
}

static int64_t seconds_up(int64_t time)
{
	return (MIN(MAX(time, 0), LATEST_TIME) + NS_PER_S - 1) / NS_PER_S;
}

static const char *kept_text(struct recording *r, struct cursor *c)
{
	return arena_strdup(&r->strings, row_text(c));
}

struct error *fleet_open(struct http *http, struct recording **ret)
{
	_cleanup_(recording_closep) struct recording *r = recording_create(http_name(http));
	_cleanup_vec_ struct answer a = {};

	TRY(ask(http, &a, "SELECT min(first_time), max(last_time), count() FROM parts"));
	r->start_time = time_of(&a.c) / NS_PER_S * NS_PER_S;
	r->end_time = seconds_up(time_of(&a.c) + 1) * NS_PER_S;
	r->resolution = NS_PER_S;
	r->complete = true;
	if (!cursor_u64(&a.c) && (!a.c.bad || !a.bytes.len))
		return error_remedy(error_new("%s holds no samples yet", r->path),
				    "Send some with 'ovprof push'.");
	TRY(http_check_answer(http, a.c.bad || cursor_left(&a.c)));
	*ret = take(r);
	return NULL;
}

/* Runs are found by their host and session, as ids in `names`. */
struct loader {
	struct http *http;
	struct recording *r;
	struct string_pool names;
	struct answer a;
	struct notes *notes;
	int64_t first_time, last_time; /* of the parts, which can reach beyond the chosen span */
};

static int64_t run_key(struct loader *l, const char *host, const char *session)
{
	uint64_t key = string_pool_id(&l->names, host);

	return (int64_t)(key << 32 | string_pool_id(&l->names, session));
}

static void add_loss(struct recording *r, uint32_t run, enum loss_kind kind, uint64_t count,
		     int64_t duration)
{
	if (count)
		vec_push(&r->losses, { run, { kind, UNKNOWN, UNKNOWN, count, duration, 0, 0 } });
}

static void load_run(struct loader *l, struct cursor *c)
{
	struct recording *r = l->r;
	struct run_info run = { .source = "a push", .target = "a fleet", .complete = true };

	run.host = kept_text(r, c);
	run.session = kept_text(r, c) ?: "";
	int64_t first = time_of(c), last = time_of(c);
	uint32_t id = hash_intern(&r->runs, run_key(l, run.host, run.session));

	l->first_time = MIN(l->first_time, first);
	l->last_time = MAX(l->last_time, last);
	run.start_time = MAX(first, r->start_time);
	run.end_time = MAX(MIN(last, r->end_time), run.start_time);
	r->runs.items[id].info = run;
	r->samples += r->runs.items[id].samples = cursor_u64(c);
	add_loss(r, id, LOSS_DROPPED, cursor_u64(c), 0);
	add_loss(r, id, LOSS_MAPS, cursor_u64(c), 0);
	uint64_t throttled = cursor_u64(c);

	add_loss(r, id, LOSS_THROTTLED, throttled, time_of(c));
	uint64_t frozen = cursor_u64(c);

	add_loss(r, id, LOSS_FROZEN, frozen, time_of(c));
}

static struct recorded_run *find_run(struct loader *l, struct cursor *c)
{
	const char *host = row_text(c), *session = row_text(c);

	return hash_find(&l->r->runs, run_key(l, host, session ?: ""));
}

static void load_event(struct loader *l, struct cursor *c)
{
	struct recording *r = l->r;
	const struct recorded_run *run = find_run(l, c);
	struct recorded_event event = { (int64_t)r->events.len, .weight_factor = 1 };

	event.info.name = kept_text(r, c) ?: "";
	event.info.encoding = kept_text(r, c);
	event.info.unit = kept_text(r, c) ?: "events";
	event.info.period = cursor_u64(c);
	event.info.frequency = cursor_u64(c);
	event.info.unit_mask = (int64_t)cursor_u64(c);
	if (run) {
		event.run = run - r->runs.items;
		*hash_get(&r->events, event.key) = event;
	}
}

static void load_domain(struct loader *l, struct cursor *c)
{
	struct domain_info *info = &hash_get(&l->r->domains, (int64_t)l->r->domains.len)->info;

	info->name = kept_text(l->r, c) ?: "";
	info->kind = name_lookup(domain_kind_names, kept_text(l->r, c), DOMAIN_GUEST);
	info->number = UNKNOWN;
}

static void load_image(struct loader *l, struct cursor *c)
{
	struct recorded_image *image = hash_get(&l->r->images, (int64_t)l->r->images.len);

	image->domain = UNKNOWN;
	image->info.path = kept_text(l->r, c) ?: "";
	image->info.kind = name_lookup(image_kind_names, row_text(c), IMAGE_OTHER);
	image->info.build_id = kept_text(l->r, c);
}

static struct error *load_rows(struct loader *l, void (*load)(struct loader *l, struct cursor *c))
{
	while (cursor_left(&l->a.c))
		load(l, &l->a.c);
	return http_check_answer(l->http, l->a.c.bad);
}

static struct error *load_set(struct loader *l, enum fleet_table table, const char *order,
			      void (*load)(struct loader *l, struct cursor *c))
{
	_cleanup_vec_ buffer source = {};

	fleet_table_source(table, &source);
	TRY(ask(l->http, &l->a, "SELECT DISTINCT %s ORDER BY %s", buffer_string(&source), order));
	return load_rows(l, load);
}

static struct error *load_runs(struct loader *l)
{
	TRY(ask(l->http, &l->a,
		"SELECT h, s, min(f), max(l), sum(n), sum(d), sum(m), sum(t), sum(ns), sum(z), sum(zns)"
		" FROM (SELECT "
		/* clang-format off */
		FULLEST("host") " AS h, " FULLEST("session") " AS s, "
		"min(first_time) AS f, max(last_time) AS l, " FULLEST("samples") " AS n, "
		FULLEST("lost") " AS d, " FULLEST("map_losses") " AS m, "
		FULLEST("throttled") " AS t, " FULLEST("throttled_ns") " AS ns, "
		FULLEST("frozen") " AS z, " FULLEST("frozen_ns") " AS zns"
		OF_EACH_PART ") GROUP BY h, s ORDER BY h, s",
		/* clang-format on */
		l->r->start_time, l->r->end_time));
	return load_rows(l, load_run);
}

/*
 * A host's session is complete if all the runs that it was recorded in are. One such run has
 * several rows if it was pushed under several names, and the one with its latest state comes first.
 */
static struct error *load_run_states(struct loader *l)
{
	_cleanup_vec_ VEC(struct sampled_time) times = {};
	uint64_t last_key = 0, state = FLEET_RUN_OPEN;
	struct recording *r = l->r;
	struct cursor *c = &l->a.c;
	bool any_killed = false;

	TRY(ask(l->http, &l->a,
		"SELECT cityHash64(recording, run, id) AS k, max(state) AS st, host, session, min(start_time), max(end_time)"
		" FROM runs WHERE end_time >= %" PRId64
		" GROUP BY k, host, session ORDER BY k, st DESC",
		r->start_time));
	while (cursor_left(c)) {
		uint64_t key = cursor_u64(c), own_state = cursor_u64(c);
		struct recorded_run *run = find_run(l, c);
		int64_t from = time_of(c), to = time_of(c);

		state = key == last_key ? state : own_state;
		last_key = key;
		if (!run)
			continue;
		vec_push(&times, { run - r->runs.items, from, to });
		if (from < r->end_time && state != FLEET_RUN_COMPLETE) {
			r->complete = run->info.complete = false;
			any_killed |= state == FLEET_RUN_KILLED;
		}
	}
	r->file.live = !r->complete && !any_killed;
	recording_find_gaps(r, times.items, times.len);
	return http_check_answer(l->http, c->bad);
}

/* Asks for the uploads whose rows in `samples` do not add up to what their row in `parts` says. */
static struct error *ask_for_mismatches(struct loader *l)
{
	return ask(
		l->http, &l->a,
		"SELECT p, max(h), max(s), sum(e) AS expected, sum(n) AS found FROM (SELECT "
		/* clang-format off */
		   FULLEST("push") " AS p, " FULLEST("host") " AS h, " FULLEST("session") " AS s, "
		   FULLEST("samples") " AS e, toUInt64(0) AS n" OF_EACH_PART
		   " HAVING min(first_time) >= %" PRId64 " AND max(last_time) <= %" PRId64
		   " UNION ALL SELECT push AS p, '' AS h, '' AS s, toUInt64(0) AS e, sum(samples) AS n"
		   " FROM samples WHERE time >= toDateTime(%" PRId64 ") AND time <= toDateTime(%" PRId64 ")"
		   " GROUP BY push) GROUP BY p HAVING expected > 0 AND found != expected",
		/* clang-format on */
		l->r->start_time, l->r->end_time, l->first_time, l->last_time,
		l->first_time / NS_PER_S, l->last_time / NS_PER_S);
}

typedef HASH_TABLE(struct { uint64_t key; }) push_set;

static void push_set_deinit(push_set *set)
{
	hash_deinit(set);
}

struct mismatch {
	uint64_t push;
	struct recorded_run *run;
	uint64_t expected, found;
};

static struct mismatch read_mismatch(struct loader *l)
{
	struct mismatch m;

	m.push = cursor_u64(&l->a.c);
	m.run = find_run(l, &l->a.c);
	m.expected = cursor_u64(&l->a.c);
	m.found = cursor_u64(&l->a.c);
	return m;
}

static struct error *count_missing_rows(struct loader *l, struct mismatch m, uint64_t *missing)
{
	struct recording *r = l->r;
	uint64_t count = MIN(m.expected - m.found, m.run->samples);

	if (m.found > m.expected)
		return error_remedy(
			error_damaged("%s has some rows twice: the upload with push = %" PRIu64
				      " has %s samples, not %s",
				      r->path, m.push, format_count(m.found).text,
				      format_count(m.expected).text),
			"Delete that upload from the tables samples and parts, and push its recording again.");
	add_loss(r, m.run - r->runs.items, LOSS_DROPPED, count, 0);
	m.run->info.complete = r->complete = r->file.live = false;
	m.run->samples -= count;
	r->samples -= count;
	*missing += count;
	return NULL;
}

/* The two tables are not read at the same instant, so only a mismatch that is seen twice counts. */
static struct error *check_sums(struct loader *l)
{
	_cleanup_(push_set_deinit) push_set suspects = {};
	uint64_t missing = 0;

	TRY(ask_for_mismatches(l));
	while (cursor_left(&l->a.c))
		hash_get(&suspects, read_mismatch(l).push);
	TRY(http_check_answer(l->http, l->a.c.bad));
	if (suspects.len)
		TRY(ask_for_mismatches(l));
	while (cursor_left(&l->a.c)) {
		struct mismatch m = read_mismatch(l);

		if (!l->a.c.bad && m.run && hash_find(&suspects, m.push))
			TRY(count_missing_rows(l, m, &missing));
	}
	if (missing)
		note(l->notes,
		     "%s lacks %s samples that were uploaded to it, so they count as lost. If a replica is behind, try again later",
		     l->r->path, format_count(missing).text);
	return http_check_answer(l->http, l->a.c.bad);
}

struct error *fleet_load(struct http *http, struct recording *r, int64_t from, int64_t to,
			 struct notes *notes)
{
	struct loader l = { .http = http, .r = r, .notes = notes, .first_time = LATEST_TIME };
	int64_t first = r->start_time, last = r->end_time;

	r->start_time = MAX(first, seconds_up(from) * NS_PER_S);
	r->end_time = MIN(last, seconds_up(to) * NS_PER_S);
	struct error *err = r->start_time < r->end_time ? load_runs(&l) : NULL;

	if (!err && !r->runs.len)
		err = error_remedy(error_new("%s has no samples in that time range", r->path),
				   "It holds whole seconds, from %s to %s.",
				   format_time(first).text, format_time(last).text);
	err = err ?: load_run_states(&l);
	err = err ?: check_sums(&l);
	err = err ?: load_set(&l, FLEET_EVENTS, "host, session, name, period", load_event);
	recording_join_event_parts(r);
	err = err ?: load_set(&l, FLEET_DOMAINS, "name", load_domain);
	err = err ?: load_set(&l, FLEET_IMAGES, "path, build_id", load_image);
	string_pool_deinit(&l.names);
	vec_deinit(&l.a.bytes);
	return err;
}

void fleet_question_deinit(struct fleet_question *question)
{
	vec_deinit(&question->times);
	vec_deinit(&question->conditions);
}

void fleet_question_add_time(struct fleet_question *question, int64_t from, int64_t to)
{
	buffer_printf(&question->times,
		      "%s(time >= toDateTime(%" PRId64 ") AND time < toDateTime(%" PRId64 "))",
		      question->times.len ? " OR " : "", seconds_up(from), seconds_up(to));
}

bool fleet_question_require(struct fleet_question *question, enum fleet_key key,
			    const struct fleet_value *values, size_t count, bool negate)
{
	buffer *b = &question->conditions;
	size_t before = b->len;

	if (!count) {
		buffer_puts(b, negate ? "" : " AND 0");
		return true;
	}
	buffer_printf(b, " AND %s %s (", fleet_key_name(key), negate ? "NOT IN" : "IN");
	for (size_t i = 0; i < count && b->len <= MAX_CONDITIONS; i++) {
		if (fleet_key_is_text(key))
			row_put_literal(b, values[i].text);
		else
			buffer_printf(b, "%" PRId64, values[i].number);
		buffer_puts(b, i + 1 < count ? ", " : ")");
	}
	if (b->len > MAX_CONDITIONS)
		b->len = before;
	return b->len > before;
}

static void put_groups(const struct recording *r, const struct fleet_question *q, buffer *ret)
{
	for (enum fleet_key key = 0; key < FLEET_KEY_COUNT; key++) {
		if (q->keys & BIT(key))
			buffer_join(ret, ", ", fleet_key_name(key));
	}
	if (q->by_stack)
		buffer_join(ret, ", ", "stack_images, stack_symbols, stack_inlined");
	if (q->interval)
		buffer_printf(ret, "%sintDiv(toInt64(toUInt32(time)) - %" PRId64 ", %" PRId64 ")",
			      ret->len ? ", " : "", r->start_time / NS_PER_S,
			      q->interval / NS_PER_S);
}

static void read_stack(struct cursor *c, struct fleet_row *row)
{
	uint64_t depth = cursor_varint(c);

	/* A frame takes three bytes at least. */
	if (depth > cursor_left(c) / 3)
		cursor_fail(c);
	row->stack.len = 0;
	vec_extend_to(&row->stack, c->bad ? 0 : depth);
	vec_for_each(frame, &row->stack)
		frame->image = row_text(c) ?: "";
	if (cursor_varint(c) != depth)
		cursor_fail(c);
	vec_for_each(frame, &row->stack)
		frame->symbol = row_text(c);
	if (cursor_varint(c) != depth)
		cursor_fail(c);
	vec_for_each(frame, &row->stack)
		frame->inlined = cursor_u8(c);
}

static void read_row(struct cursor *c, const struct recording *r, const struct fleet_question *q,
		     struct fleet_row *row)
{
	for (enum fleet_key key = 0; key < FLEET_KEY_COUNT; key++) {
		if ((q->keys & BIT(key)) && fleet_key_is_text(key))
			row->keys[key].text = row_text(c);
		else if (q->keys & BIT(key))
			row->keys[key].number = (int64_t)cursor_u64(c);
	}
	if (q->by_stack)
		read_stack(c, row);
	row->time = r->start_time;
	if (q->interval) {
		uint64_t step = cursor_u64(c);

		if (step > (uint64_t)((r->end_time - r->start_time) / q->interval))
			cursor_fail(c);
		else
			row->time += (int64_t)step * q->interval;
	}
	row->samples = cursor_u64(c);
	row->weight = cursor_u64(c);
	row->squares = row_double(c);
}

struct error *fleet_ask(struct http *http, const struct recording *r,
			const struct fleet_question *q, fleet_row_fn *visit, void *data)
{
	_cleanup_vec_ buffer groups = {};
	_cleanup_vec_ struct answer a = {};
	struct fleet_row row = {};
	struct error *err = NULL;

	if (!q->times.len)
		return NULL;
	put_groups(r, q, &groups);
	TRY(ask(http, &a,
		"SELECT %s%ssum(samples), sum(weight), sum(squares) FROM samples WHERE (%.*s)%.*s"
		" AND push GLOBAL IN (SELECT " FULLEST("push") OF_EACH_PART ")%s%s",
		buffer_string(&groups), groups.len ? ", " : "", (int)q->times.len, q->times.items,
		(int)q->conditions.len, q->conditions.items ?: "", r->start_time, r->end_time,
		groups.len ? " GROUP BY " : "", buffer_string(&groups)));
	while (!err && cursor_left(&a.c)) {
		read_row(&a.c, r, q, &row);
		err = http_check_answer(http, a.c.bad) ?: visit(&row, data);
	}
	vec_deinit(&row.stack);
	return err;
}
