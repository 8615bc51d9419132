// SPDX-License-Identifier: GPL-2.0-or-later
/* Plain counting on bare-metal targets, where several thresholds of one event are multiplexed. */
#include "base/os/file.h"
#include "daemon/sources/board/regions.h"
#include "daemon/sources/counter_set.h"

#define POLL_INTERVAL (500 * NS_PER_MS)

struct core {
	bool running;
	struct ovprof_request armed;
	uint32_t event_of[OVPROF_MAX_SLOTS];
	unsigned int turn;
	uint64_t taken[OVPROF_MAX_SLOTS]; /* of this turn's totals */
	/* These two are since the last read. */
	struct count gained[MAX_EVENTS]; /* with times in cycles */
	int64_t gaps;			 /* between turns, when nothing was counted */
};

struct board_counting {
	struct counter_set set;
	const struct count_options *options;
	struct boards boards;
	struct core *cores; /* one for each board */
	struct board_events events;
	struct board_regions regions;
	bool takes_turns, measures_regions;
	int64_t polled_at, read_at;
};

typedef struct error *core_fn(struct board_counting *c, struct board *board, struct core *core);

static struct board_counting *board_of(struct counter_set *set)
{
	return container_of(set, struct board_counting, set);
}

/* Goes on after a failure, so that the other cores are still stopped and read. */
static struct error *on_each_core(struct board_counting *c, core_fn *fn)
{
	struct error *err = NULL;

	for (size_t i = 0; i < c->boards.len; i++) {
		struct board *board = &c->boards.items[i];

		err = error_first(err, boards_blame(&c->boards, board, fn(c, board, &c->cores[i])));
	}
	return err;
}

static void take_totals(const struct board_counting *c, const struct board *board,
			struct core *core)
{
	const uint64_t *totals = board->status.totals;
	uint64_t cycles = totals[0] - core->taken[0];

	for (size_t i = 0; i < c->events.list.len; i++)
		core->gained[i].enabled += cycles;
	for (uint32_t slot = 0; slot < core->armed.nr_slots; slot++) {
		core->gained[core->event_of[slot]].value += totals[slot] - core->taken[slot];
		core->gained[core->event_of[slot]].running += cycles;
		core->taken[slot] = totals[slot];
	}
}

static struct error *take_final_totals(struct board_counting *c, struct board *board,
				       struct core *core)
{
	int32_t cpu = c->options->per_cpu ? (int32_t)(core - c->cores) : UNKNOWN;

	take_totals(c, board, core);
	if (!c->measures_regions)
		return NULL;
	return board_regions_add(&c->regions, board, cpu, core->event_of, core->armed.nr_slots);
}

static struct error *start_core(struct board_counting *c, struct board *board, struct core *core)
{
	if (core->running)
		return NULL;
	board_events_request(&c->events, core->turn++, &core->armed, core->event_of);
	memset(core->taken, 0, sizeof(core->taken));
	TRY(board_start(board, &core->armed));
	c->read_at = c->read_at ?: monotonic_now();
	core->running = true;
	return NULL;
}

static struct error *stop_core(struct board_counting *c, struct board *board, struct core *core)
{
	if (!core->running)
		return NULL;
	core->running = false;
	TRY(board_stop(board));
	return take_final_totals(c, board, core);
}

static struct error *poll_core(struct board_counting *c, struct board *board, struct core *core)
{
	if (!core->running)
		return NULL;
	core->running = false;
	TRY(board_poll(board));
	core->running = true;
	c->polled_at = monotonic_now();
	take_totals(c, board, core);
	return NULL;
}

static struct error *next_turn(struct board_counting *c, struct board *board, struct core *core)
{
	TRY(stop_core(c, board, core));
	int64_t stopped = monotonic_now();

	TRY(start_core(c, board, core));
	core->gaps += monotonic_now() - stopped;
	return NULL;
}

static struct error *enable_counters(struct counter_set *set, bool on)
{
	struct board_counting *c = board_of(set);

	return board_is_live(c->boards.items) ? on_each_core(c, on ? start_core : stop_core) : NULL;
}

static struct error *tend_counters(struct counter_set *set)
{
	struct board_counting *c = board_of(set);

	if (c->takes_turns)
		return on_each_core(c, next_turn);
	return monotonic_now() - c->polled_at >= POLL_INTERVAL ? on_each_core(c, poll_core) : NULL;
}

static struct error *read_counters(struct counter_set *set, count_list *cells)
{
	struct board_counting *c = board_of(set);
	const struct board *board = c->boards.items;
	size_t nr_events = c->events.list.len;

	TRY(on_each_core(c, poll_core));
	int64_t now = monotonic_now();

	for (size_t n = 0; n < c->boards.len; n++) {
		struct core *core = &c->cores[n];
		struct count *cell = &cells->items[c->options->per_cpu ? n * nr_events : 0];
		double stretch =
			1 + (double)core->gaps / (double)MAX(now - c->read_at - core->gaps, 1);

		for (size_t i = 0; i < nr_events; i++) {
			cell[i].value += core->gained[i].value;
			cell[i].enabled +=
				(uint64_t)(stretch * (double)board_cycles_to_time(
							     board, core->gained[i].enabled));
			cell[i].running += board_cycles_to_time(board, core->gained[i].running);
		}
		memset(core->gained, 0, sizeof(core->gained));
		core->gaps = 0;
	}
	c->read_at = now;
	return NULL;
}

static void remark(struct counter_set *set, struct notes *notes)
{
	struct board_counting *c = board_of(set);

	boards_note_halts(&c->boards, notes);
	if (c->regions.missed_passes)
		note(notes,
		     "%s calls that mark regions were ignored, because they preempted the driver or OVPROF_MAX_REGIONS is too small",
		     format_count(c->regions.missed_passes).text);
	else if (c->measures_regions && !c->regions.counts.len)
		note(notes, "the firmware completed no pass through a region");
	vec_for_each(board, &c->boards) {
		if (board->status.freezes && !board_is_live(board))
			note(notes,
			     "the firmware was sampling, which froze the counters of %s %s, so the counts are lower bounds",
			     board->link->name,
			     format_count_of(board->status.freezes, "time").text);
	}
}

static void close_counters(struct counter_set *set)
{
	struct board_counting *c = board_of(set);

	if (c->cores)
		error_destroy(on_each_core(c, stop_core));
	free(c->cores);
	boards_close(&c->boards);
	board_regions_deinit(&c->regions);
	board_events_deinit(&c->events);
	event_list_deinit(&set->events);
	free(c);
}

static struct error *read_dump(struct board_counting *c, struct board *board, struct core *core)
{
	board_events_request(&c->events, 0, &core->armed, core->event_of);
	TRY(take_final_totals(c, board, core));
	c->set.duration =
		MAX(c->set.duration, MAX(board_cycles_to_time(board, board->status.cycles), 1));
	return NULL;
}

static struct error *choose_events(struct board_counting *c)
{
	struct board *board = c->boards.items;

	if (!board_is_live(board)) {
		struct ovprof_request armed;

		TRY(boards_dumped_request(&c->boards, &armed));
		board_events_of_request(&board->table, &armed, &c->events);
		c->measures_regions = armed.flags & OVPROF_REGIONS_ONLY;
		return on_each_core(c, read_dump);
	}
	c->measures_regions = board->options->region;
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
	c->options = options;
	*ret = &c->set;
	if (scope->kind != SCOPE_SYSTEM || !scope->all_cpus || scope->cgroup_fd >= 0)
		return error_usage("a bare-metal target takes no -p, -C or --cgroup");
	TRY(boards_open(&c->boards, &options->board));
	c->cores = xcalloc(c->boards.len, sizeof(*c->cores));
	TRY(choose_events(c));
	c->set.description = c->boards.description;
	c->set.arch = board_arch(c->boards.items);
	c->set.nr_cpus = c->boards.len;
	c->set.regions = c->measures_regions ? &c->regions.counts : NULL;
	c->set.events = c->events.events;
	c->events.events = (event_list){};
	return NULL;
}
