/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events requested for a bare-metal target, and their assignment to its counters. */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_EVENTS_H
#define OVPROF_DAEMON_SOURCES_BOARD_EVENTS_H

#include "daemon/sources/board/event_table.h"
#include "daemon/sources/board/options.h"

struct board_event {
	struct event_code code;
	/* A second counter counts this counter's overflows, which extends its range. */
	bool chained;
	struct ovprof_slot slot;
	/*
	 * Several thresholds of one event are multiplexed on its counter. The rotation has `turns`
	 * steps, and this threshold is counted in step `turn`.
	 */
	unsigned int turn, turns;
};

/* The two lists are parallel: one index is the same event in both. A zeroed struct is empty. */
struct board_events {
	event_list events;
	VEC(struct board_event) list;
};

void board_events_deinit(struct board_events *events);

/* Appends the events of a comma-separated list. */
struct error *board_events_parse(const struct event_table *table, const char *text,
				 struct board_events *events);

/*
 * Parses the events of -e, or @usual if there are none. Adds the clock, as a counted event, if it
 * is not among them.
 */
struct error *board_events_choose(const struct event_table *table,
				  const struct board_options *options, const char *usual,
				  struct board_events *ret);

/*
 * Gives each event a counter and an encoding, or fails with the names of the events that conflict.
 * Set the periods first. @may_multiplex allows thresholds to be multiplexed.
 */
struct error *board_events_assign(const struct event_table *table, struct board_events *events,
				  bool may_multiplex);

/* Builds the request for step @turn of the rotation. @events_ret maps each slot to its event. */
void board_events_request(const struct board_events *events, unsigned int turn,
			  struct ovprof_request *ret, uint32_t events_ret[OVPROF_MAX_SLOTS]);

/* Converts a request that the firmware armed by itself into events, in the order of its slots. */
void board_events_of_request(const struct event_table *table, const struct ovprof_request *request,
			     struct board_events *ret);

#endif
