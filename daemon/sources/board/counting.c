// SPDX-License-Identifier: GPL-2.0-or-later
/* Plain counting on a bare-metal target, where several thresholds of one event are multiplexed. */
#include "base/os/file.h"
#include "daemon/sources/board/board.h"
#include "daemon/sources/counter_set.h"

#define POLL_INTERVAL (500 * NS_PER_MS)

struct board_counting {
	struct counter_set set;
	struct board board;
	struct board_events events;
	bool running, takes_turns;
	unsigned int turn;
	int64_t polled_at, read_at;
	int64_t gaps; /* between turns since then, when nothing was counted */
	struct ovprof_request armed;
	uint32_t event_of[OVPROF_MAX_SLOTS];
	uint64_t taken[OVPROF_MAX_SLOTS]; /* of this turn's totals */
	struct count gained[MAX_EVENTS];  /* since the last read, with times in cycles */
};

static struct board_counting *board_of(struct counter_set *set)
{
	return container_of(set, struct board_counting, set);
}

static void take_totals(struct board_counting *c)
{
	const uint64_t *totals = c->board.status.totals;
	uint64_t cycles = totals[0] - c->taken[0];

	for (size_t i = 0; i < c->events.list.len; i++)
		c->gained[i].enabled += cycles;
	for (uint32_t slot = 0; slot < c->armed.nr_slots; slot++) {
		c->gained[c->event_of[slot]].value += totals[slot] - c->taken[slot];
		c->gained[c->event_of[slot]].running += cycles;
		c->taken[slot] = totals[slot];
	}
}

static struct error *enable_counters(struct counter_set *set, bool on)
{
	struct board_counting *c = board_of(set);

	if (!board_is_live(&c->board) || on == c->running)
		return NULL;
	c->running = false;
	if (!on) {
		TRY(board_stop(&c->board));
		take_totals(c);
		return NULL;
	}
	board_events_request(&c->events, c->turn++, &c->armed, c->event_of);
	memset(c->taken, 0, sizeof(c->taken));
	TRY(board_start(&c->board, &c->armed));
	c->read_at = c->read_at ?: monotonic_now();
	c->running = true;
	return NULL;
}

static struct error *poll_totals(struct board_counting *c)
{
	if (!c->running)
		return NULL;
	c->running = false;
	TRY(board_poll(&c->board));
	c->running = true;
	c->polled_at = monotonic_now();
	take_totals(c);
	return NULL;
}

static struct error *tend_counters(struct counter_set *set)
{
	struct board_counting *c = board_of(set);

	if (!c->takes_turns)
		return monotonic_now() - c->polled_at >= POLL_INTERVAL ? poll_totals(c) : NULL;
	TRY(enable_counters(set, false));
	int64_t stopped = monotonic_now();

	TRY(enable_counters(set, true));
	c->gaps += monotonic_now() - stopped;
	return NULL;
}

static struct error *read_counters(struct counter_set *set, count_list *cells)
{
	struct board_counting *c = board_of(set);

	TRY(poll_totals(c));
	int64_t now = monotonic_now();
	double stretch = 1 + (double)c->gaps / (double)MAX(now - c->read_at - c->gaps, 1);

	c->read_at = now;
	c->gaps = 0;
	for (size_t i = 0; i < c->events.list.len; i++) {
		cells->items[i].value = c->gained[i].value;
		cells->items[i].enabled =
			(uint64_t)(stretch *
				   (double)board_cycles_to_time(&c->board, c->gained[i].enabled));
		cells->items[i].running = board_cycles_to_time(&c->board, c->gained[i].running);
	}
	memset(c->gained, 0, sizeof(c->gained));
	return NULL;
}

static void remark(struct counter_set *set, struct notes *notes)
{
	board_note_halts(&board_of(set)->board, notes);
}

static void close_counters(struct counter_set *set)
{
	struct board_counting *c = board_of(set);

	if (c->running)
		error_destroy(board_stop(&c->board));
	board_close(&c->board);
	board_events_deinit(&c->events);
	event_list_deinit(&set->events);
	free(c);
}

static struct error *choose_events(struct board_counting *c)
{
	struct board *board = &c->board;

	if (!board_is_live(board)) {
		TRY(board_dumped_events(board, &c->events));
		board_events_request(&c->events, 0, &c->armed, c->event_of);
		take_totals(c);
		c->set.duration = MAX(board_cycles_to_time(board, c->taken[0]), 1);
		return NULL;
	}
	TRY(board_events_choose(&board->table, board->options, board->table.port->usual_counts,
				&c->events));
	vec_for_each(event, &c->events.events)
		event->period = 0;
	TRY(board_events_assign(&board->table, &c->events, true));
	vec_for_each(event, &c->events.list)
		c->takes_turns |= event->turns > 1;
	return NULL;
}

struct error *board_counting_open(const struct count_options *options, const struct scope *scope,
				  struct notes *notes _unused_, struct counter_set **ret)
{
	struct board_counting *c = new0(struct board_counting);

	c->set = (struct counter_set){ .enable = enable_counters,
				       .read = read_counters,
				       .close = close_counters,
				       .tend = tend_counters,
				       .remark = remark };
	*ret = &c->set;
	if (scope->kind != SCOPE_SYSTEM || !scope->all_cpus || scope->cgroup_fd >= 0 ||
	    options->per_cpu)
		return error_usage("a bare-metal target takes no -p, -C, --cgroup or --by");
	TRY(board_open(&c->board, &options->board));
	TRY(choose_events(c));
	c->set.description = c->board.description;
	c->set.arch = board_arch(&c->board);
	c->set.events = c->events.events;
	c->events.events = (event_list){};
	return NULL;
}
