/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's tracepoints, from tracefs. */
#ifndef OVPROF_DAEMON_EVENTS_TRACEPOINTS_H
#define OVPROF_DAEMON_EVENTS_TRACEPOINTS_H

#include "daemon/events/event.h"

/* Whether tracefs is mounted, and this user may read it. */
bool tracepoints_are_listed(const struct event_catalog *catalog);
/* Appends each SYSTEM:NAME that the two globs match, in any letter case. */
void tracepoints_match(const struct event_catalog *catalog, const char *system, const char *name,
		       string_list *ret);
/* Sets the name and the attr of @event. Returns false if there is no such tracepoint. */
bool tracepoint_find(const struct event_catalog *catalog, const char *system, const char *name,
		     struct event *event);

#endif
