/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One run of the daemon: a child that records until it is told to stop. Whatever it leaks or
 * however it dies, the next run starts afresh.
 */
#ifndef OVPROF_DAEMON_SERVICE_WORKER_H
#define OVPROF_DAEMON_SERVICE_WORKER_H

#include <stdatomic.h>

#include "daemon/recorder.h"

/* In memory that the two processes share. */
struct worker_report {
	atomic_bool started, cannot_store;
	_Atomic uint64_t samples, dropped, unstored;
	_Atomic int64_t stored_until; /* on CLOCK_MONOTONIC */
	/* Why it failed, once it has exited. */
	bool usage;
	char cause[1024], remedy[512];
};

struct worker {
	pid_t pid; /* or 0 */
	struct worker_report *report;
};

/* Returns once it samples. It closes @private_fd, which is the parent's alone. */
struct error *worker_start(struct worker *worker, const struct record_options *options,
			   int private_fd);
/* Whether it has ended by itself. worker_stop() then tells how. */
bool worker_has_ended(const struct worker *worker);
/* Waits until it has stored what it can, or kills it. The report stays until the next start. */
struct error *worker_stop(struct worker *worker);

#endif
