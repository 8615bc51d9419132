/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A recorder in a child process, for the daemon and for `ovprof top`. Whatever the child leaks and
 * however it dies, its parent goes on.
 */
#ifndef OVPROF_DAEMON_RECORDER_CHILD_H
#define OVPROF_DAEMON_RECORDER_CHILD_H

#include <stdatomic.h>

#include "daemon/recorder.h"

/* In memory that the two processes share. */
struct child_report {
	atomic_bool started, cannot_store;
	_Atomic uint64_t samples, dropped, unstored;
	_Atomic int64_t stored_until; /* on CLOCK_MONOTONIC */

	/* These are valid once the child has exited. */
	int command_status; /* if the command ended by itself */
	bool usage;
	char cause[1024], remedy[512];
};

struct child_options {
	const struct record_options *record;
	const char *const *command; /* which may be empty */
	int private_fd;		    /* one of the parent's that the child must close, or -1 */
	/*
	 * Unless this is -1, the child and its command are kept away from the terminal, and the
	 * child's notes go to this descriptor.
	 */
	int notes_fd;
	bool summarize;
};

struct recorder_child {
	pid_t pid; /* or 0 */
	struct child_report *report;
	/*
	 * If the owner sets this, it is called every few milliseconds while a start or a stop waits
	 * for the child. Returning false abandons a start.
	 */
	bool (*while_waiting)(struct recorder_child *child);
};

/* Returns once the child is sampling, has failed, or has taken too long. */
struct error *recorder_child_start(struct recorder_child *child,
				   const struct child_options *options);
/* Whether it has ended by itself. recorder_child_stop() then says how. */
bool recorder_child_has_ended(const struct recorder_child *child);
/* Waits until it has stored what it can, or kills it. The report is valid until the next start. */
struct error *recorder_child_stop(struct recorder_child *child);

#endif
