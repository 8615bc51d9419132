/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Arranges events into the groups that the kernel requires. Afterwards each group's leader comes
 * before its members, and every event that is only counted is in a group with one that samples.
 */
#ifndef OVPROF_DAEMON_EVENTS_GROUPS_H
#define OVPROF_DAEMON_EVENTS_GROUPS_H

#include "daemon/events/event.h"

/* Adds the slots event, which must lead any group of Intel's topdown metrics. */
struct error *events_group_for_counting(const struct event_catalog *catalog, event_list *events);
/* Adds the slots event too, and decides which events take samples and which are only counted. */
struct error *events_group_for_sampling(const struct event_catalog *catalog, event_list *events,
					struct notes *notes);

/* The event that leads @event on @cpu, which may be @event itself. */
const struct event *event_leader_on(const event_list *events, const struct event *event, int cpu);
/* Whether any event in the group of @event is only counted. */
bool event_group_has_counted(const event_list *events, const struct event *event);

#endif
