/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Open perf events: one descriptor for each event, CPU and attached thread. */
#ifndef OVPROF_DAEMON_SOURCES_PERF_COUNTERS_H
#define OVPROF_DAEMON_SOURCES_PERF_COUNTERS_H

#include "daemon/sources/perf/open.h"
#include "daemon/sources/perf/ring.h"

struct perf_counter {
	int fd;
	int32_t event; /* or UNKNOWN, for one that is no event of the user's */
	int32_t cpu;   /* or -1, for a thread on any CPU */
	int32_t tid;   /* or -1, for the whole CPU */
	uint64_t read_format;
	bool started; /* or the command's exec will start it */

	/*
	 * The kernel counts a thread's time on other CPUs as time in which this counter was enabled
	 * but not running, just as it does time lost to multiplexing. To tell the two apart, a
	 * hardware counter is compared with a software event on the same thread and CPU, which
	 * always runs.
	 */
	int clock_fd;	     /* that event, or -1; not owned */
	uint64_t clock_base; /* its running time when this counter started */
	uint64_t missed;     /* the time lost to multiplexing so far */
};

typedef VEC(struct perf_counter) perf_counters;

void perf_counters_deinit(perf_counters *counters);

/* Makes @attr follow the children of a task, and start with the command unless @starts_late. */
void perf_attr_for_scope(struct perf_event_attr *attr, const struct scope *scope, bool starts_late);

/* Where to open events. */
struct perf_place {
	int32_t tid, cpu; /* as in struct perf_counter */
	int cgroup_fd;	  /* or -1 */
	int clock_fd;	  /* a software event that can be the clock, or -1 to open one */
};

/* Opens one that is no event of the user's. It returns NULL with errno set if it cannot. */
struct perf_counter *perf_counters_open(perf_counters *counters, const struct perf_event_attr *attr,
					int32_t tid, int cpu);
/*
 * Opens the events whose bits are set in @chosen and that run at @place, each in its group. @attrs
 * has an attr for each event. If the thread has exited, the error's errnum is ESRCH.
 */
struct error *perf_counters_open_events(perf_counters *counters, const event_list *events,
					const struct perf_event_attr *attrs, uint64_t chosen,
					struct perf_place place, const struct scope *scope);
/* Sends its records to @ring, if that is set, and tells @decoder its id. */
struct error *perf_counter_redirect(const struct perf_counter *counter,
				    const struct perf_ring *ring, struct perf_decoder *decoder,
				    uint32_t layout);

/* Starts the counters from position @first on, except those that the command's exec starts. */
void perf_counters_start(perf_counters *counters, size_t first);
/* Stops the counters of @cpu, or all if it is -1. They cannot be started again. */
void perf_counters_stop(perf_counters *counters, int cpu);

struct perf_reading {
	uint64_t value, enabled, running, lost;
};

/*
 * `enabled` exceeds `running` only by time lost to multiplexing. The counter must have been opened
 * with PERF_COUNTER_FORMAT.
 */
struct perf_reading perf_counter_read(struct perf_counter *counter);
/* For an enabled event on a whole CPU, which dies when that CPU goes offline. */
bool perf_counter_is_alive(struct perf_counter *counter);
#define PERF_COUNTER_FORMAT \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)

#endif
