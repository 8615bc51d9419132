/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the threads that wait with no known stack or state, and has the loader look them up in
 * /proc. One probe, of many threads, is under way at a time.
 */
#ifndef OVPROF_DAEMON_PIPELINE_WALL_CLOCK_PROBER_H
#define OVPROF_DAEMON_PIPELINE_WALL_CLOCK_PROBER_H

#include "daemon/pipeline/wall_clock/thread_time.h"
#include "daemon/system/sleeper.h"

struct prober {
	struct time_ledger *ledger;
	struct machine *machine;
	thread_times *threads;
	int64_t ends; /* the owner sets this; what is read later is of no use */

	struct probe *probe;		   /* or NULL */
	struct kernel_addresses addresses; /* unless the probe has them */
	int64_t next_probe;
	VEC(struct job *) stuck;
};

/* The arguments must outlive @p, which must not move. */
void prober_init(struct prober *p, struct time_ledger *ledger, struct machine *machine,
		 thread_times *threads);
void prober_deinit(struct prober *p);

/* Starts a probe if one is due. Returns whether one is under way. */
bool prober_advance(struct prober *p, int64_t time);

#endif
