// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/board/ring.h"

#define RING_TAIL offsetof(struct ovprof_control, ring.tail)

/* A record, checked against the armed request. */
struct record_parts {
	struct ovprof_record head;
	struct cursor totals, task, registers, stack;
	struct cursor rest; /* the records after it */
};

static struct board_ring *ring_of(struct stream *stream)
{
	return container_of(stream, struct board_ring, stream);
}

/* Returns false if the next record is not one that the driver writes for these events. */
static bool parse_record(const struct board_ring *r, struct record_parts *ret)
{
	const struct ovprof_request *armed = &r->session->armed;
	struct ovprof_record *head = &ret->head;
	struct cursor start = r->unread;
	size_t nr_totals = 0;

	*ret = (struct record_parts){ .rest = r->unread };
	struct cursor c = cursor_slice(&ret->rest, cursor_u16(&start));

	head->size = cursor_u16(&c);
	head->slot = cursor_u8(&c);
	head->parts = cursor_u8(&c);
	head->ordinal = cursor_u32(&c);
	head->pc = cursor_u32(&c);
	head->weight = cursor_u32(&c);
	head->cycles = cursor_u64(&c);
	for (uint32_t i = 0; i < armed->nr_slots; i++)
		nr_totals += !armed->slots[i].period;
	ret->totals = cursor_array(&c, nr_totals, sizeof(uint64_t));
	if (head->parts & OVPROF_RECORD_TASK)
		ret->task = cursor_slice(&c, sizeof(struct ovprof_record_task));
	if (head->parts & OVPROF_RECORD_STACK) {
		ret->registers = cursor_array(&c, cursor_u32(&c), sizeof(uint32_t));
		ret->stack = cursor_slice(&c, MIN(cursor_left(&c), armed->stack_size));
	}
	if (c.bad || cursor_left(&c) || head->size % sizeof(uint32_t) ||
	    head->slot >= armed->nr_slots ||
	    head->parts > (OVPROF_RECORD_TASK | OVPROF_RECORD_STACK))
		return false;
	uint32_t period = armed->slots[head->slot].period;
	struct cursor totals = ret->totals;

	for (uint32_t i = 0; i < armed->nr_slots; i++) {
		if (!armed->slots[i].period && cursor_u64(&totals) < r->totals[i])
			return false;
	}
	return period && head->weight >= period - period / 2;
}

static int64_t time_of(const struct board_ring *r, uint64_t cycles)
{
	const struct board_session *s = r->session;

	if (!board_is_live(r->board))
		return s->began + board_cycles_to_time(r->board, cycles);
	if (cycles <= r->cycles_then || cycles >= r->cycles_now)
		return cycles <= r->cycles_then ? s->then : s->now;
	double part = (double)(cycles - r->cycles_then) / (double)(r->cycles_now - r->cycles_then);

	return s->then + (int64_t)(part * (double)(s->now - s->then));
}

/*
 * A task's tid is its id, which is often an address. A task that shares its id with one of another
 * name, on another core or at another time, takes the next free number.
 */
static int32_t tid_of(struct board_ring *r, uint32_t id, const char *name, struct sink *sink)
{
	for (;; id++) {
		int32_t tid = (int32_t)(id & INT32_MAX);
		size_t known = r->session->tasks.len;
		char *known_name = hash_get(&r->session->tasks, tid)->name;

		if (r->session->tasks.len > known) {
			memcpy(known_name, name, OVPROF_TASK_NAME_SIZE + 1);
			emit(sink, RECORD_TASK, r->stream.time,
			     .task = &(struct task_record){ TASK_NAME, UNKNOWN, tid,
							    .name = name });
		}
		if (streq(known_name, name))
			return tid;
	}
}

static void add_task(struct board_ring *r, struct cursor c, struct sample_record *sample,
		     struct sink *sink)
{
	char name[OVPROF_TASK_NAME_SIZE + 1] = "";
	uint32_t id = cursor_u32(&c);

	sample->state = cursor_u32(&c) ? STATE_IRQ : STATE_RUNNING;
	for (size_t i = 0; i < OVPROF_TASK_NAME_SIZE; i++)
		name[i] = (char)cursor_u8(&c);
	if (id || *name)
		sample->tid = tid_of(r, id, name, sink);
}

/* The samples of the first sampled slot carry the increases of the slots that are only counted. */
static void add_readings(struct board_ring *r, struct record_parts *parts, struct reading *space,
			 struct readings *ret)
{
	const struct ovprof_request *armed = &r->session->armed;
	/* What was counted while samples were being dropped has no known time. */
	bool follows_gap = parts->head.ordinal != r->next_ordinal;

	for (uint32_t i = 0; i < parts->head.slot; i++) {
		if (armed->slots[i].period)
			return;
	}
	r->next_ordinal = parts->head.ordinal + 1;
	ret->items = space;
	for (uint32_t i = 0; i < armed->nr_slots; i++) {
		if (armed->slots[i].period)
			continue;
		uint64_t total = cursor_u64(&parts->totals);

		if (!follows_gap)
			space[ret->len++] =
				(struct reading){ r->session->event_of[i], total - r->totals[i] };
		r->totals[i] = total;
	}
}

static void emit_sample(struct board_ring *r, struct record_parts *parts, struct sink *sink)
{
	struct board_session *s = r->session;
	struct reading readings[OVPROF_MAX_SLOTS];
	uint64_t registers[MAX_REGISTERS];
	size_t nr_registers = parts->registers.size / sizeof(uint32_t);
	struct sample_record sample = { .event = s->event_of[parts->head.slot],
					.cpu = r->cpu,
					.pid = UNKNOWN,
					.tid = UNKNOWN,
					.mode = MODE_FIRMWARE,
					.weight = parts->head.weight,
					.address = parts->head.pc };

	add_readings(r, parts, readings, &sample.readings);
	if (parts->task.size)
		add_task(r, parts->task, &sample, sink);
	if (s->arch && nr_registers == s->arch->nr_registers) {
		for (size_t i = 0; i < nr_registers; i++)
			registers[i] = cursor_u32(&parts->registers);
		sample.user = (struct user_state){
			.register_mask = BIT(nr_registers) - 1,
			.registers = cursor_native(registers, nr_registers * sizeof(*registers)),
			.stack = parts->stack,
			.beyond_copy = parts->stack.size + sizeof(uint32_t) > s->armed.stack_size ?
					       TRUNCATED_STACK_SIZE :
					       TRUNCATED_OTHER_STACK,
		};
	} else if (s->armed.stack_size) {
		sample.chain_end = STACK_TRUNCATED;
	}
	s->last_time = MAX(s->last_time, r->stream.time);
	emit(sink, RECORD_SAMPLE, r->stream.time, .sample = &sample);
}

static void ring_begin(struct stream *stream)
{
	struct board_ring *r = ring_of(stream);

	r->unread = elf_cursor(r->board->firmware, r->records.items, r->records.len);
}

static bool ring_peek(struct stream *stream)
{
	struct board_ring *r = ring_of(stream);
	struct record_parts parts;

	if (!parse_record(r, &parts))
		return false;
	stream->time = MAX(stream->time, time_of(r, parts.head.cycles));
	return true;
}

static bool ring_consume(struct stream *stream, int64_t until _unused_, struct sink *sink)
{
	struct board_ring *r = ring_of(stream);
	struct record_parts parts;

	if (parse_record(r, &parts)) {
		emit_sample(r, &parts, sink);
		r->unread = parts.rest;
	}
	return ring_peek(stream);
}

static void ring_end(struct stream *stream, struct sink *sink)
{
	struct board_ring *r = ring_of(stream);
	const struct board_session *s = r->session;
	int64_t end = MAX(s->now, s->last_time);
	/* How many records follow a malformed one cannot be known, so count what could fit. */
	uint64_t dropped = (uint32_t)(r->seen.dropped - r->reported.dropped) +
			   (cursor_left(&r->unread) + sizeof(struct ovprof_record) - 1) /
				   sizeof(struct ovprof_record);
	uint32_t freezes = r->seen.freezes - r->reported.freezes;

	if (dropped)
		emit(sink, RECORD_LOSS, end,
		     .loss = &(struct loss){ LOSS_DROPPED, UNKNOWN, r->cpu, dropped, 0, s->then,
					     end });
	r->reported.dropped = r->seen.dropped;
	if (!freezes)
		return;
	emit(sink, RECORD_LOSS, end,
	     .loss = &(struct loss){ LOSS_FROZEN, UNKNOWN, r->cpu, freezes,
				     r->seen.frozen_time - r->reported.frozen_time, s->then, end });
	r->reported = r->seen;
}

struct error *board_ring_begin(struct board_ring *r, struct board_session *session,
			       struct board *board, int32_t cpu)
{
	struct ovprof_ring shared;

	*r = (struct board_ring){
		{ ring_begin, ring_peek, ring_consume, ring_end, 0 }, session, board, .cpu = cpu
	};
	if (board_is_live(board))
		TRY(board_stop(board));
	TRY(board_hold(board, true));
	TRY(board_read_ring(board, &shared));
	if (!board_is_live(board)) {
		/* The later of the two, in a ring whose positions wrap. */
		r->tail = shared.head -
			  MIN(shared.head - shared.tail, shared.head - board->status.first_record);
		return NULL;
	}
	r->tail = shared.head;
	r->seen.dropped = r->reported.dropped = shared.dropped;
	TRY(board_write_word(board, RING_TAIL, r->tail));
	TRY(board_start(board, &session->armed));
	r->clock_offset = monotonic_now() - board_cycles_to_time(board, board->status.cycles);
	return NULL;
}

void board_ring_deinit(struct board_ring *r)
{
	vec_deinit(&r->records);
}

static struct error *corrupt(const char *how)
{
	return error_remedy(
		error_new("the target's ring is corrupt: %s", how),
		"Check that nothing else writes to ovprof_control, and that ovprof_board_clean() writes the cache back.");
}

/*
 * The counters were frozen for as long as their clock has fallen behind the board's timer, or else
 * behind ours. @asked_at is when we began to read the status, so that our own delays do not count.
 */
static void measure_frozen_time(struct board_ring *r, int64_t asked_at)
{
	const struct board *board = r->board;
	const struct ovprof_status *status = &board->status;
	int64_t elapsed = 0;

	if (status->timer_hz)
		elapsed = ticks_to_time(status->timer_ticks, status->timer_hz);
	else if (board_is_live(board) && status->state == OVPROF_RUNNING &&
		 board->status_is_current && board->heard_at >= asked_at)
		elapsed = asked_at - r->clock_offset;
	r->seen.freezes = status->freezes;
	r->seen.frozen_time =
		MAX(r->seen.frozen_time, elapsed - board_cycles_to_time(board, status->cycles));
}

struct error *board_ring_fetch(struct board_ring *r)
{
	struct board *board = r->board;
	int64_t asked_at = monotonic_now();
	struct ovprof_ring shared;

	r->records.len = 0;
	TRY(board_hold(board, true));
	TRY(board_read_ring(board, &shared));
	TRY(board_read_status(board));
	if (shared.size != board->ring_size || shared.head - r->tail > board->ring_size)
		return corrupt("its head is out of bounds");
	TRY(board_read_records(board, r->tail, shared.head, &r->records));
	r->tail = shared.head;
	if (board_is_live(board))
		TRY(board_write_word(board, RING_TAIL, r->tail));
	r->cycles_then = r->cycles_now;
	r->cycles_now = board->status.cycles;
	r->seen.dropped = shared.dropped;
	measure_frozen_time(r, asked_at);
	return board_hold(board, false);
}

struct error *board_ring_check(const struct board_ring *r)
{
	return cursor_left(&r->unread) ? corrupt("a record in it is malformed") : NULL;
}
