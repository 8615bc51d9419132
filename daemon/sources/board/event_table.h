/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that a port can count, by name: the built-in events, and those from --event-table. */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_EVENT_TABLE_H
#define OVPROF_DAEMON_SOURCES_BOARD_EVENT_TABLE_H

#include "base/arena.h"
#include "base/text/format.h"
#include "daemon/events/event.h"
#include "kmod/firmware/control.h"

/*
 * An event's hardware code. The user writes Cn:k for event k of counter n, and Ref:k for an event
 * that any counter can count (ANY_COUNTER). Counter 0 is the clock.
 */
struct event_code {
	int counter, number;
};

#define ANY_COUNTER (-1)

struct named_event {
	const char *name;
	struct event_code code;
	bool counts_cycles;
	const char *description;
};

struct port {
	enum ovprof_port id;
	const char *name;
	uint32_t nr_counters; /* not counting the clock */
	uint32_t longest_period;
	const struct named_event *events; /* starts with the clock; ends with a NULL name */
	/* The events that `count` and `doctor` use when -e is not given. */
	const char *usual_counts;
};

extern const struct port msc8251_port, systick_port;

struct event_table {
	const struct port *port;
	VEC(struct named_event) events;
	struct arena strings;
};

/* @path is the user's CSV file, or NULL. */
struct error *event_table_init(struct event_table *table, const struct port *port,
			       const char *path);
void event_table_deinit(struct event_table *table);

/* These return NULL if there is none. */
const struct named_event *event_table_find(const struct event_table *table, const char *name);
const struct named_event *event_table_find_code(const struct event_table *table,
						struct event_code code);

void event_table_list(const struct event_table *table, event_name_fn *fn, void *data);

/*
 * Sets *@is_code_ret to whether @text has the form Cn:k or Ref:k. Fails if it has, but a number is
 * out of range.
 */
struct error *event_code_parse(const char *text, struct event_code *ret, bool *is_code_ret);
struct short_text event_code_text(struct event_code code);

#endif
