/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Intel's counters as the direct driver (--source intel) uses them: which counters a CPU has, and
 * which event goes on which counter.
 */
#ifndef OVPROF_DAEMON_EVENTS_COUNTERS_H
#define OVPROF_DAEMON_EVENTS_COUNTERS_H

#include "daemon/events/event.h"
#include "kmod/intel/pmu.h"

/* Identifies this machine's counters or, with --cpu-type, those of a typical CPU of that type. */
enum intel_status counters_identify(const struct event_catalog *catalog,
				    struct intel_features *ret);
/* Version, counters, widths and architectural events, in words. The caller frees it. */
char *counters_describe(const struct intel_features *features);

/*
 * Sets *@ret to the event's code, unit mask and qualifiers, laid out as in an event select
 * register. Returns false if @event has no such encoding.
 */
bool event_raw_config(const struct event *event, uint64_t *ret);
/*
 * The direct driver programs all cores alike, but on a hybrid CPU the parser splits an event into
 * one part for each kind of core. This joins those parts again, if they all have the same encoding.
 */
void counters_join_cores(const struct event_catalog *catalog, event_list *events);
/* Fails, with the reason, if the direct driver has no counter for @event. */
struct error *counters_check(const struct intel_features *features, const struct event *event);
/* Assigns a counter to each event, or fails with the names of the events that conflict. */
struct error *counters_assign(const struct intel_features *features, const event_list *events,
			      uint8_t ret[MAX_EVENTS]);

#endif
