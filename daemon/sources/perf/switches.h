/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The perf source's part for the event wall-clock. That event is the timer, and carries the switch
 * records. This adds an event that samples the stacks of waits, and lists the threads that exist at
 * the start.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_SWITCHES_H
#define OVPROF_DAEMON_SOURCES_PERF_SWITCHES_H

#include "daemon/sources/perf/stack_copy.h"

/* A zeroed one stands for a recording without wall-clock, and the functions then do nothing. */
struct switches {
	const struct source_request *request;
	uint32_t position; /* of wall-clock among the events */
	bool takes_stacks, has_begun;
	struct event event; /* context-switches */
	struct perf_event_attr attr;
	uint32_t layout;
};

/* Call this once the events' modes are settled. It notes what this user cannot see. */
struct error *switches_init(struct switches *s, const struct source_request *request,
			    struct stack_copy *stacks);
/* @attrs has the other events' attrs, whose layouts @decoder has. */
void switches_prepare(struct switches *s, const struct perf_event_attr *attrs,
		      const struct stack_copy *stacks, struct perf_decoder *decoder,
		      const perf_rings *rings);
struct error *switches_attach(struct switches *s, perf_counters *counters, struct perf_place place,
			      const struct perf_ring *ring, const struct stack_copy *stacks);
/* Emits RECORD_WALL_CLOCK, the first time that it is called. */
void switches_begin(struct switches *s, int64_t time, struct sink *sink);

#endif
