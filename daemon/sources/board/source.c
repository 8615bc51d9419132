// SPDX-License-Identifier: GPL-2.0-or-later
/* Samples from the rings of bare-metal targets, over any link and from any port. */
#include "daemon/sources/source.h"
#include "daemon/sources/board/ring.h"
#include "daemon/sources/rates.h"

#define DEFAULT_BOARD_FREQUENCY 997
#define DEFAULT_EVENT_PERIOD 1009
#define DEFAULT_STACK_SIZE 512
/* The firmware must make progress between two interrupts. */
#define SHORTEST_CLOCK_PERIOD 1000
#define CYCLES_PER_STACK_BYTE 8
#define SHORTEST_PAUSE (2 * NS_PER_MS)
#define LONGEST_PAUSE (200 * NS_PER_MS)

struct board_source {
	struct source source;
	struct source_request *request;
	struct board_options options;
	struct boards boards;
	struct board_events events;
	struct board_session session;
	uint32_t stack_size;
	struct board_ring *rings; /* one for each board */
	stream_list streams;	  /* of the rings that have begun */
	size_t nr_running;	  /* the first so many boards are sampling for us */
	int64_t pause;
};

static struct board_source *board_of(struct source *source)
{
	return container_of(source, struct board_source, source);
}

static bool is_live(const struct board_source *s)
{
	return board_is_live(s->boards.items);
}

static struct error *settle_period(const struct board_source *s, struct event *event, bool is_clock)
{
	const struct board *board = s->boards.items;
	/* SysTick's periods include the handler's own time, which grows with the stack it copies.
	 */
	uint64_t shortest =
		SHORTEST_CLOCK_PERIOD +
		(board->table.port == &systick_port ? CYCLES_PER_STACK_BYTE * s->stack_size : 0);

	return rate_settle(event, s->request,
			   &(struct rate_rules){
				   .events_per_second = is_clock ? board->header.clock_hz : 0,
				   .default_frequency = DEFAULT_BOARD_FREQUENCY,
				   .default_period = DEFAULT_EVENT_PERIOD,
				   .shortest_period = is_clock ? shortest : 0,
			   });
}

static struct error *choose_events(struct board_source *s)
{
	const struct event_table *table = &s->boards.items->table;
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

static struct error *choose_stack_size(struct board_source *s)
{
	const struct board *board = s->boards.items;
	uint64_t most = MIN(board->ring_size / 4, OVPROF_MAX_STACK_COPY);

	if (s->request->call_graph == CALL_GRAPH_NONE)
		return NULL;
	if (s->request->call_graph == CALL_GRAPH_FP)
		return error_remedy(error_usage(
					    "firmware's stacks are not walked by frame pointers"),
				    "Use -g.");
	if (!s->session.arch)
		return error_remedy(error_new("ovprof cannot unwind the %s code of %s",
					      board_arch(board), board->firmware->path),
				    "-g works on big-endian PowerPC and on Cortex-M.");
	if (!board->status.can_copy_stacks)
		return error_remedy(
			error_new("%s does not let the driver copy stacks", board->firmware->path),
			"Give ovprof_set_hooks() a stack_end hook, and on an MSC8251 have the handler call ovprof_interrupt_at().");
	if (s->request->stack_size > most)
		return error_remedy(
			error_usage("--stack-size is at most %s on this target",
				    format_size(most).text),
			"A sample's stack may take a quarter of OVPROF_RING_SIZE, up to 32 KiB.");
	s->stack_size =
		align_up(s->request->stack_size ?: MIN(DEFAULT_STACK_SIZE, most), sizeof(uint32_t));
	return NULL;
}

static struct error *choose_request(struct board_source *s)
{
	struct ovprof_request *armed = &s->session.armed;

	TRY(choose_stack_size(s));
	TRY(choose_events(s));
	board_events_request(&s->events, 0, armed, s->session.event_of);
	armed->stack_size = s->stack_size;
	armed->flags = s->request->options->fixed_period ? OVPROF_FIXED_PERIOD : 0;
	return NULL;
}

static struct error *read_dumped_request(struct board_source *s)
{
	struct ovprof_request *armed = &s->session.armed;

	TRY(boards_dumped_request(&s->boards, armed));
	if (s->request->call_graph != CALL_GRAPH_NONE && !armed->stack_size)
		return error_remedy(
			error_new("the samples in the dump have no stacks"),
			"Set stack_size in the request that the firmware gives ovprof_arm().");
	board_events_of_request(&s->boards.items->table, armed, &s->events);
	for (uint32_t slot = 0; slot < armed->nr_slots; slot++)
		s->session.event_of[slot] = slot;
	return NULL;
}

static void add_notes(const struct board_source *s)
{
	const struct ovprof_request *armed = &s->session.armed;
	bool samples_events = false;

	for (uint32_t slot = 1; slot < armed->nr_slots; slot++)
		samples_events |= armed->slots[slot].period != 0;
	if (samples_events)
		note(s->request->notes,
		     "the monitor is chip-wide: a function's share of a DMA or RapidIO event is what the core was doing then, not what caused it");
}

static struct error *stop_boards(struct board_source *s)
{
	struct error *err = NULL;

	for (; s->nr_running; s->nr_running--) {
		struct board *board = &s->boards.items[s->nr_running - 1];

		err = error_first(err, boards_blame(&s->boards, board, board_stop(board)));
	}
	return err;
}

static void board_source_close(struct source *source)
{
	struct board_source *s = board_of(source);

	error_destroy(stop_boards(s));
	for (size_t i = 0; s->rings && i < s->boards.len; i++)
		board_ring_deinit(&s->rings[i]);
	free(s->rings);
	vec_deinit(&s->streams);
	hash_deinit(&s->session.tasks);
	boards_close(&s->boards);
	board_events_deinit(&s->events);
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
	    request->scope->cgroup_fd >= 0 || request->buffer_size)
		return error_usage(
			"a bare-metal target takes no -p, -C, --cgroup or --buffer-size");
	TRY(boards_open(&s->boards, &s->options));
	struct elf_file *firmware = s->boards.items->firmware;

	s->session.arch = arch_of_firmware(firmware);
	TRY(is_live(s) ? choose_request(s) : read_dumped_request(s));
	s->rings = xcalloc(s->boards.len, sizeof(*s->rings));
	request->events = s->events.events;
	s->events.events = (event_list){};
	s->source.description = s->boards.description;
	s->source.arch = board_arch(s->boards.items);
	s->source.origin = (struct origin){ ORIGIN_BARE_METAL, .arch = s->session.arch,
					    .firmware = firmware,
					    .wall_offset = wall_now() - monotonic_now() };
	add_notes(s);
	return NULL;
}

static void board_describe(struct source *source _unused_, struct sink *sink _unused_)
{
}

static struct error *board_enable(struct source *source)
{
	struct board_source *s = board_of(source);
	const struct ovprof_status *status = &s->boards.items->status;

	s->session.now = s->session.began = monotonic_now();
	s->pause = 5 * SHORTEST_PAUSE;
	for (size_t i = 0; i < s->boards.len; i++) {
		struct board *board = &s->boards.items[i];

		TRY(boards_blame(&s->boards, board,
				 board_ring_begin(&s->rings[i], &s->session, board,
						  boards_cpu(&s->boards, board))));
		vec_push(&s->streams, &s->rings[i].stream);
		s->nr_running += is_live(s);
	}
	if (is_live(s) && !status->timer_hz && s->boards.items->table.port == &msc8251_port)
		note(s->request->notes,
		     "the frozen time is measured against this host's clock, to within a few milliseconds; a timer hook in the firmware makes it exact");
	return NULL;
}

/* Drain as seldom as possible without letting a ring fill. */
static void adapt_pause(struct board_source *s)
{
	size_t most = 0;

	for (size_t i = 0; i < s->boards.len; i++)
		most = MAX(most, s->rings[i].records.len);
	if (most > s->boards.items->ring_size / 4)
		s->pause = MAX(s->pause / 2, SHORTEST_PAUSE);
	else if (most < s->boards.items->ring_size / 16)
		s->pause = MIN(s->pause * 3 / 2, LONGEST_PAUSE);
}

/* If one core fails, what the others have is still emitted. */
static struct error *drain_rings(struct board_source *s, struct sink *sink)
{
	struct error *err = NULL;

	for (size_t i = 0; i < s->boards.len; i++) {
		struct error *own = board_ring_fetch(&s->rings[i]);

		if (own)
			s->rings[i].records.len = 0;
		err = error_first(err, boards_blame(&s->boards, &s->boards.items[i], own));
	}
	s->session.then = s->session.now;
	s->session.now = monotonic_now();
	streams_drain(&s->streams, INT64_MAX / 2, sink);
	s->source.last_time = s->session.last_time;
	for (size_t i = 0; i < s->boards.len; i++)
		err = err   ?:
			      boards_blame(&s->boards, &s->boards.items[i],
					   board_ring_check(&s->rings[i]));
	adapt_pause(s);
	return err;
}

static int64_t board_drain(struct source *source, struct sink *sink)
{
	struct board_source *s = board_of(source);

	if (s->streams.len && monotonic_now() >= source->next_drain) {
		source->err = drain_rings(s, sink);
		source->exhausted = !is_live(s);
		source->next_drain = s->session.now + s->pause;
		if (source->err)
			boards_note_halts(&s->boards, s->request->notes);
	}
	return monotonic_now();
}

static void emit_totals(const struct board_source *s, const struct board *board, struct sink *sink)
{
	const struct board_session *session = &s->session;
	int64_t end = MAX(is_live(s) ? session->now : session->last_time, session->began);
	uint64_t counted = board_cycles_to_time(board, board->status.totals[0]);

	for (uint32_t slot = 0; slot < session->armed.nr_slots; slot++)
		emit(sink, RECORD_COUNT, end,
		     .count = &(struct count){
			     (int32_t)session->event_of[slot], boards_cpu(&s->boards, board),
			     board->status.totals[slot], counted, counted, session->began, end });
}

static void board_finish(struct source *source, struct sink *sink)
{
	struct board_source *s = board_of(source);

	/* The first drain is the last chance to compare a running target's clock with ours. */
	if (s->nr_running)
		source->err = drain_rings(s, sink) ?: stop_boards(s) ?: drain_rings(s, sink);
	for (size_t i = 0; i < s->streams.len; i++)
		emit_totals(s, &s->boards.items[i], sink);
	boards_note_halts(&s->boards, s->request->notes);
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
