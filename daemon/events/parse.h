/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses one event. daemon/events/list.c handles lists, groups, and names that expand to several
 * events.
 */
#ifndef OVPROF_DAEMON_EVENTS_PARSE_H
#define OVPROF_DAEMON_EVENTS_PARSE_H

#include "daemon/events/event.h"

/*
 * Parses @text, then applies @group_modifiers, which may be empty. If `catalog->pmu` is set, a
 * hardware event is bound to that PMU. The caller deinits @ret, even after a failure.
 */
struct error *event_parse(const struct event_catalog *catalog, const char *text,
			  const char *group_modifiers, struct event *ret);

/* Returns the slash that starts an event's terms, as in cpu/event=0x3c/, or NULL if it has none. */
const char *event_find_terms(const char *text);

#endif
