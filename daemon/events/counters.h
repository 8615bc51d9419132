/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Intel's counters as the direct driver uses them: what a CPU has, and which event goes where. */
#ifndef OVPROF_DAEMON_EVENTS_COUNTERS_H
#define OVPROF_DAEMON_EVENTS_COUNTERS_H

#include "daemon/events/event.h"
#include "kmod/intel/pmu.h"

/* This machine's or, with --cpu-type, those of a typical CPU of that type. */
enum intel_status counters_identify(const struct event_catalog *catalog,
				    struct intel_features *ret);
/* Version, counters, widths and architectural events, in words. The caller frees it. */
char *counters_describe(const struct intel_features *features);

/* The event's code, unit mask and qualifiers, as an event select has them. False if it has none. */
bool event_raw_config(const struct event *event, uint64_t *ret);
/*
 * The direct driver programs all cores alike. On a hybrid CPU, this makes one event of each that
 * was parsed into a part for every kind of core, if all the parts have the same encoding.
 */
void counters_join_cores(const struct event_catalog *catalog, event_list *events);
/* Says why the direct driver has no counter for @event, if it has none. */
struct error *counters_check(const struct intel_features *features, const struct event *event);
/* Gives each event a counter, or names those that clash. */
struct error *counters_assign(const struct intel_features *features, const event_list *events,
			      uint8_t ret[MAX_EVENTS]);

#endif
