// SPDX-License-Identifier: GPL-2.0-or-later
/* Samples from a bare-metal target's ring, over any link and from any port. */
#include "daemon/sources/source.h"
#include "daemon/sources/board/board.h"
#include "daemon/sources/rates.h"

#define DEFAULT_BOARD_FREQUENCY 997
#define DEFAULT_EVENT_PERIOD 1009
/*
 * The handler's own time is not counted, but the firmware must make progress between two
 * interrupts.
 */
#define SHORTEST_CLOCK_PERIOD 1000
#define SHORTEST_PAUSE (2 * NS_PER_MS)
#define LONGEST_PAUSE (200 * NS_PER_MS)

struct board_source {
	struct source source;
	struct source_request *request;
	struct board_options options;
	struct board board;
	struct board_events events;
	struct ovprof_request armed;
	uint32_t event_of[OVPROF_MAX_SLOTS];
	uint32_t leader; /* the slot whose samples carry the readings */
	bool running;

	uint32_t tail, dropped;
	uint64_t read[OVPROF_MAX_SLOTS]; /* the totals at the leader's last sample */
	buffer records;
	int64_t began, pause;
	/* Cycles are dated between two drains. */
	struct moment {
		uint64_t cycles;
		int64_t time;
	} then, now;
};

static struct board_source *board_of(struct source *source)
{
	return container_of(source, struct board_source, source);
}

static struct error *settle_period(const struct board_source *s, struct event *event, bool is_clock)
{
	return rate_settle(event, s->request,
			   &(struct rate_rules){
				   .events_per_second = is_clock ? s->board.header.clock_hz : 0,
				   .default_frequency = DEFAULT_BOARD_FREQUENCY,
				   .default_period = DEFAULT_EVENT_PERIOD,
				   .shortest_period = is_clock ? SHORTEST_CLOCK_PERIOD : 0,
			   });
}

static struct error *choose_events(struct board_source *s)
{
	const struct event_table *table = &s->board.table;
	struct event *clock = NULL;
	bool samples = false;

	TRY(board_events_choose(table, &s->options, table->events.items->name, &s->events));
	for (size_t i = 0; i < s->events.list.len; i++) {
		clock = s->events.list.items[i].code.counter ? clock : &s->events.events.items[i];
		samples |= !s->events.events.items[i].counted;
	}
	/* Events that are only counted need samples to be read at. */
	vec_for_each(event, &s->events.events) {
		event->counted &= samples || event != clock;
		if (!event->counted)
			TRY(settle_period(s, event, event == clock));
	}
	return board_events_assign(table, &s->events, false);
}

static void board_source_close(struct source *source)
{
	struct board_source *s = board_of(source);

	if (s->running)
		error_destroy(board_stop(&s->board));
	board_close(&s->board);
	board_events_deinit(&s->events);
	vec_deinit(&s->records);
	free(s);
}

static struct error *board_source_open(struct source_request *request, struct source **ret)
{
	struct board_source *s = new0(struct board_source);

	*ret = &s->source;
	s->source.type = request->type;
	s->options = request->options->board;
	s->options.source = request->type->name;
	s->options.firmware = request->symbols->firmware;
	s->options.events = request->event_names;
	s->request = request;
	if (request->scope->kind != SCOPE_SYSTEM || !request->scope->all_cpus ||
	    request->scope->cgroup_fd >= 0 || request->call_graph != CALL_GRAPH_NONE ||
	    request->buffer_size)
		return error_usage(
			"a bare-metal target takes no -p, -C, --cgroup, -g or --buffer-size");
	TRY(board_open(&s->board, &s->options));
	TRY(board_is_live(&s->board) ? choose_events(s) :
				       board_dumped_events(&s->board, &s->events));
	board_events_request(&s->events, 0, &s->armed, s->event_of);
	while (s->leader + 1 < s->armed.nr_slots && !s->armed.slots[s->leader].period)
		s->leader++;
	request->events = s->events.events;
	s->events.events = (event_list){};
	s->source.description = s->board.description;
	s->source.arch = board_arch(&s->board);
	s->source.origin = (struct origin){ ORIGIN_BARE_METAL, .firmware = s->board.firmware,
					    .wall_offset = wall_now() - monotonic_now() };
	if (s->armed.nr_slots > 1)
		note(request->notes,
		     "the monitor is chip-wide: a function's share of a DMA or RapidIO event is what the core was doing then, not what caused it");
	return NULL;
}

static void board_describe(struct source *source _unused_, struct sink *sink _unused_)
{
}

/* What an earlier host left in the ring is not ours. In a dump it is all there is. */
static struct error *board_enable(struct source *source)
{
	struct board_source *s = board_of(source);
	struct board *board = &s->board;
	struct ovprof_ring ring;

	if (board_is_live(board))
		TRY(board_stop(board));
	TRY(board_hold(board, true));
	TRY(board_read_ring(board, &ring));
	/* The later of the two, in a ring whose positions wrap. */
	s->tail = board_is_live(board) ? ring.head :
					 ring.head - MIN(ring.head - ring.tail,
							 ring.head - board->status.first_record);
	s->dropped = board_is_live(board) ? ring.dropped : 0;
	s->now.time = s->began = monotonic_now();
	s->pause = 5 * SHORTEST_PAUSE;
	if (!board_is_live(board))
		return NULL;
	TRY(board_write_word(board, offsetof(struct ovprof_control, ring.tail), s->tail));
	TRY(board_start(board, &s->armed));
	s->running = true;
	return NULL;
}

static int64_t time_of(const struct board_source *s, uint64_t cycles)
{
	if (!board_is_live(&s->board))
		return s->began + board_cycles_to_time(&s->board, cycles);
	if (cycles <= s->then.cycles || cycles >= s->now.cycles)
		return cycles <= s->then.cycles ? s->then.time : s->now.time;
	double part = (double)(cycles - s->then.cycles) / (double)(s->now.cycles - s->then.cycles);

	return s->then.time + (int64_t)(part * (double)(s->now.time - s->then.time));
}

/* An interrupt writes the same record once for each period that has passed since the last. */
static uint64_t count_copies(struct cursor record, struct cursor rest)
{
	uint64_t count = 1;

	for (const void *next;
	     (next = cursor_bytes(&rest, record.size)) && !memcmp(next, record.data, record.size);)
		count++;
	return count;
}

/*
 * Returns false if @c is not a record that this driver writes for these events. @rest follows it.
 */
static bool emit_record(struct board_source *s, struct cursor c, struct cursor rest,
			struct sink *sink)
{
	struct cursor totals = cursor_at(c, sizeof(struct ovprof_sample)),
		      place = cursor_at(c, offsetof(struct ovprof_sample, time));
	uint64_t cycles = cursor_u64(&place), pc = cursor_u64(&place), weight = cursor_u64(&place);
	size_t size = cursor_u16(&c), slot = cursor_u8(&c);
	struct reading readings[OVPROF_MAX_SLOTS];
	struct sample_record sample = { .cpu = UNKNOWN,
					.pid = UNKNOWN,
					.tid = UNKNOWN,
					.mode = MODE_FIRMWARE,
					.weight = weight,
					.address = pc,
					.readings.items = readings };

	if (size != c.size || cursor_u8(&c) != OVPROF_MODE_FIRMWARE || slot >= s->armed.nr_slots ||
	    !weight || weight != s->armed.slots[slot].period || pc > UINT32_MAX)
		return false;
	struct cursor own = cursor_at(totals, totals.at + slot * sizeof(uint64_t));
	uint64_t periods = cursor_u64(&own) / weight - s->read[slot] / weight;
	/* What was counted while samples were being dropped belongs to no function. */
	bool follows_gap = slot == s->leader && periods > 1 && periods > count_copies(c, rest);

	for (uint32_t i = 0; i < s->armed.nr_slots; i++) {
		uint64_t total = cursor_u64(&totals);

		if (total < s->read[i] || (!i && total != cycles))
			return false;
		if (slot != s->leader)
			continue;
		if (!s->armed.slots[i].period && !follows_gap)
			readings[sample.readings.len++] =
				(struct reading){ s->event_of[i], total - s->read[i] };
		s->read[i] = total;
	}
	sample.event = s->event_of[slot];
	s->source.last_time = time_of(s, cycles);
	emit(sink, RECORD_SAMPLE, s->source.last_time, .sample = &sample);
	return true;
}

static struct error *corrupt(const char *how)
{
	return error_remedy(
		error_new("the target's ring is corrupt: %s", how),
		"Check that nothing else writes to ovprof_control, and that ovprof_board_clean() writes the cache back.");
}

/* The core is halted for no longer than the copying takes. */
static struct error *fetch(struct board_source *s, struct ovprof_ring *ring)
{
	struct board *board = &s->board;

	s->records.len = 0;
	TRY(board_hold(board, true));
	TRY(board_read_ring(board, ring));
	TRY(board_read_status(board));
	if (ring->size != board->ring_size || ring->head - s->tail > board->ring_size)
		return corrupt("its head is out of bounds");
	TRY(board_read_records(board, s->tail, ring->head, &s->records));
	s->tail = ring->head;
	if (board_is_live(board))
		TRY(board_write_word(board, offsetof(struct ovprof_control, ring.tail), s->tail));
	return board_hold(board, false);
}

static struct error *drain_ring(struct board_source *s, struct sink *sink)
{
	size_t size = sizeof(struct ovprof_sample) + s->armed.nr_slots * sizeof(uint64_t);
	struct ovprof_ring ring;

	TRY(fetch(s, &ring));
	s->then = s->now;
	s->now = (struct moment){ s->board.status.totals[0], monotonic_now() };
	uint64_t lost = ring.dropped - s->dropped;
	struct cursor c = elf_cursor(s->board.firmware, s->records.items, s->records.len);

	s->dropped = ring.dropped;
	while (cursor_left(&c) >= size &&
	       emit_record(s, elf_cursor(s->board.firmware, c.data + c.at, size),
			   cursor_at(c, c.at + size), sink))
		c.at += size;
	lost += (cursor_left(&c) + size - 1) / MAX(size, 1);
	if (lost)
		emit(sink, RECORD_LOSS, s->now.time,
		     .loss = &(struct loss){ LOSS_DROPPED, UNKNOWN, UNKNOWN, lost, 0, s->then.time,
					     s->now.time });
	/* Drain as seldom as possible without letting the ring fill. */
	if (s->records.len > s->board.ring_size / 4)
		s->pause = MAX(s->pause / 2, SHORTEST_PAUSE);
	else if (s->records.len < s->board.ring_size / 16)
		s->pause = MIN(s->pause * 3 / 2, LONGEST_PAUSE);
	return cursor_left(&c) ? corrupt("a record in it is malformed") : NULL;
}

static int64_t board_drain(struct source *source, struct sink *sink)
{
	struct board_source *s = board_of(source);

	if (s->began && monotonic_now() >= source->next_drain) {
		source->err = drain_ring(s, sink);
		source->exhausted = !board_is_live(&s->board);
		source->next_drain = s->now.time + s->pause;
		if (source->err)
			board_note_halts(&s->board, s->request->notes);
	}
	return monotonic_now();
}

static void board_finish(struct source *source, struct sink *sink)
{
	struct board_source *s = board_of(source);
	const uint64_t *totals = s->board.status.totals;

	if (s->running) {
		s->running = false;
		source->err = board_stop(&s->board) ?: drain_ring(s, sink);
	}
	int64_t end = board_is_live(&s->board) ? s->now.time : source->last_time;
	uint64_t counted = board_cycles_to_time(&s->board, totals[0]);

	for (uint32_t slot = 0; s->began && slot < s->armed.nr_slots; slot++)
		emit(sink, RECORD_COUNT, end,
		     .count = &(struct count){ (int32_t)s->event_of[slot], UNKNOWN, totals[slot],
					       counted, counted, s->began, MAX(end, s->began) });
	board_note_halts(&s->board, s->request->notes);
}

#define SOURCE_TYPE(label)                                                                       \
	{                                                                                        \
		.name = (label), .capabilities = SOURCE_WHOLE_SYSTEM | SOURCE_OWN_EVENTS,        \
		.options = &board_option_group, .open = board_source_open,                       \
		.close = board_source_close, .describe = board_describe, .enable = board_enable, \
		.drain = board_drain, .finish = board_finish                                     \
	}

const struct source_type msc8251_source = SOURCE_TYPE("msc8251");
const struct source_type firmware_source = SOURCE_TYPE("firmware");
