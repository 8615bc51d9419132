/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that every kernel knows by the same number, under perf's names and OProfile's. */
#ifndef OVPROF_DAEMON_EVENTS_GENERIC_H
#define OVPROF_DAEMON_EVENTS_GENERIC_H

#include "daemon/events/event.h"

/*
 * Sets the type and config of @attr, and returns @name in its standard letter case, which the
 * caller frees. Returns NULL if there is no such event.
 */
char *generic_event_find(const char *name, struct perf_event_attr *attr);
/* The name for a type and config, or NULL. The caller frees it. */
char *generic_event_name(const struct perf_event_attr *attr);
void generic_events_list(event_name_fn *fn, void *data);

/* Intel's architectural events, in the order of their bits in CPUID leaf 0xA. */
struct architectural_event {
	const char *name; /* OProfile's */
	uint8_t code, unit_mask;
	enum perf_hw_id generic; /* the closest generic event, for other CPUs */
	const char *description;
};

#define NR_ARCHITECTURAL_EVENTS 7
extern const struct architectural_event architectural_events[NR_ARCHITECTURAL_EVENTS];

const struct architectural_event *architectural_event_find(const char *name);

#endif
