/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a port can count, by name: the events that ovprof knows, and those of the user's table. */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_EVENT_TABLE_H
#define OVPROF_DAEMON_SOURCES_BOARD_EVENT_TABLE_H

#include "base/arena.h"
#include "base/text/format.h"
#include "daemon/events/event.h"
#include "kmod/firmware/control.h"

/* Cn:k, or Ref:k if the counter is ANY_COUNTER, or the clock if it is 0. */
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
	uint32_t nr_counters; /* beside the clock */
	uint32_t longest_period;
	const struct named_event *events; /* the clock first, and last one with no name */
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

/* Sets *@is_code_ret if @text has the form of one, and fails if its numbers are out of range. */
struct error *event_code_parse(const char *text, struct event_code *ret, bool *is_code_ret);
struct short_text event_code_text(struct event_code code);

#endif
