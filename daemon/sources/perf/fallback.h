/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Fits events to what this kernel and these PMUs accept, by trying them before anything is opened
 * for good. Like perf, it gives up one thing at a time. Each change that affects the result gets a
 * note.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_FALLBACK_H
#define OVPROF_DAEMON_SOURCES_PERF_FALLBACK_H

#include "daemon/events/event.h"
#include "daemon/run/scope.h"

/* Leaves out the kernel where this user may not see it and did not ask to. */
void perf_fit_modes(event_list *events, struct notes *notes);

/*
 * Settles each hardware event's precision, whether it counts in guests, and its group. It removes
 * the parts and the optional events that the machine lacks. Set the rates of sampled events first.
 */
struct error *perf_fit_events(const struct event_catalog *catalog, event_list *events,
			      const struct scope *scope, struct notes *notes);

/*
 * Adds an imprecise twin that samples in guests only, for each event that PEBS would blind to them.
 */
void perf_cover_guests(event_list *events, const struct scope *scope);

#endif
