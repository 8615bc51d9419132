/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that the user wants of a bare-metal target, and the counters that they go on. */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_EVENTS_H
#define OVPROF_DAEMON_SOURCES_BOARD_EVENTS_H

#include "daemon/sources/board/event_table.h"
#include "daemon/sources/board/options.h"

struct board_event {
	struct event_code code;
	bool chained;
	struct ovprof_slot slot;
	/*
	 * Thresholds of one event are multiplexed on its counter, which this one gets in turn
	 * `turn` of `turns`.
	 */
	unsigned int turn, turns;
};

/* The two lists run side by side. A zeroed one is empty. */
struct board_events {
	event_list events;
	VEC(struct board_event) list;
};

void board_events_deinit(struct board_events *events);

/* Appends those of a comma-separated list. */
struct error *board_events_parse(const struct event_table *table, const char *text,
				 struct board_events *events);

/* Those of -e, or else @usual, and then the clock if it is not among them. */
struct error *board_events_choose(const struct event_table *table,
				  const struct board_options *options, const char *usual,
				  struct board_events *ret);

/* Gives each a counter and an encoding, or names those that clash. Periods must be settled. */
struct error *board_events_assign(const struct event_table *table, struct board_events *events,
				  bool take_turns);

/* The request for one turn. @events_ret gets the position of each slot's event. */
void board_events_request(const struct board_events *events, unsigned int turn,
			  struct ovprof_request *ret, uint32_t events_ret[OVPROF_MAX_SLOTS]);

/* The reverse conversion: the events that a target armed by itself, in the order of their slots. */
void board_events_of_request(const struct event_table *table, const struct ovprof_request *request,
			     struct board_events *ret);

#endif
