/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What happens to processes: fork, exec, exit and mmap. These records have rings of their own, so
 * that a flood of samples cannot push out the ones that names depend on. Every source for Linux
 * takes them from here, and has its own rings merged with these.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_SIDE_BAND_H
#define OVPROF_DAEMON_SOURCES_PERF_SIDE_BAND_H

#include "daemon/sources/perf/counters.h"
#include "daemon/sources/sizing.h"

#define SIDE_BAND_SMALLEST_RING (32 * KIB)

struct side_band {
	const struct scope *scope;

	struct perf_decoder decoder;
	struct perf_event_attr attr;
	perf_rings rings;
	perf_counters counters;
	bool attach_raced; /* a task was born to a thread that had only some of its events */
	size_t refused;	   /* threads of a user's that may not be watched */
	int uevents_fd;	   /* above 0 if CPUs are followed */
	char uevents[24];
	/*
	 * If set, this is called when a CPU comes online. Events for that whole CPU must then be
	 * reopened.
	 */
	void (*cpu_came_up)(struct side_band *side, int cpu);
	struct stream_groups *groups; /* if set, a drain merges these too */
	bool maps_are_lost;	      /* records were lost, and /proc has not been read since */
};

/* It may be tried again with a smaller @ring_size after side_band_deinit(). */
struct error *side_band_init(struct side_band *side, const struct scope *scope, uint64_t ring_size);
void side_band_deinit(struct side_band *side);

/* Opens whatever a source needs on one thread, or on all of a CPU if @tid is -1. */
typedef struct error *attach_fn(int32_t tid, void *data);
/* Attaches to the target, and calls @also, if it is set, for each thread. */
struct error *side_band_attach(struct side_band *side, attach_fn *also, void *data);
/* Within an attach_fn: the software event that follows that thread on @cpu, or -1. */
int side_band_clock(const struct side_band *side, int32_t tid, int cpu);
/* Emits the processes that are there already. */
void side_band_describe(struct side_band *side, struct sink *sink);
/* Merges @streams, which include these rings, and recovers if records were lost. */
int64_t side_band_drain(struct side_band *side, stream_list *streams, struct sink *sink);

#endif
