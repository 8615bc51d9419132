/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The grammar of one event. daemon/events/list.c handles lists, groups and names with several
 * meanings.
 */
#ifndef OVPROF_DAEMON_EVENTS_PARSE_H
#define OVPROF_DAEMON_EVENTS_PARSE_H

#include "daemon/events/event.h"

/*
 * Parses @text, and then the modifiers of its group, which may be empty. If the catalog names a
 * PMU, a hardware event is bound to that one. The caller deinits @ret, even after a failure.
 */
struct error *event_parse(const struct event_catalog *catalog, const char *text,
			  const char *group_modifiers, struct event *ret);

/* The slash that opens the terms of the event at @text, or NULL if it has none. */
const char *event_find_terms(const char *text);

#endif
