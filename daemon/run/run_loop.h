/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The main loop of a recording or a count. It starts the command, and waits on descriptors. The run
 * is over when the command or the given processes exit, when --duration has passed, or on a signal.
 */
#ifndef OVPROF_DAEMON_RUN_RUN_LOOP_H
#define OVPROF_DAEMON_RUN_RUN_LOOP_H

#include <poll.h>

#include "daemon/run/command.h"
#include "daemon/run/scope.h"

typedef VEC(struct pollfd) poll_list;

struct run_loop {
	struct scope scope;
	struct command command;
	const struct scope_options *options;
	int signal_fd;
	int64_t begin, end; /* on CLOCK_MONOTONIC, with --delay and --duration applied */
	int stop_signal;    /* one that the command has not had yet */
	bool over, timed_out;
	VEC(int) processes; /* for each given with -p, a pidfd, or -1 once it has exited or if there
			       is none */
	bool polls_proc;    /* some process has no pidfd */
	poll_list polled;
};

/* An initializer that makes run_loop_deinit() safe without run_loop_init(). */
#define RUN_LOOP_UNUSED                                                    \
	{                                                                  \
		.scope.cgroup_fd = -1, .command.link = -1, .signal_fd = -1 \
	}

/* Blocks the signals that end it, so call this before any thread starts. */
struct error *run_loop_init(struct run_loop *loop, const struct scope_options *options,
			    const char *const *command);
void run_loop_deinit(struct run_loop *loop);
/* Lets the command go. */
struct error *run_loop_start(struct run_loop *loop);
/* Waits until @deadline at most, or for one of @fds, which may be NULL, and updates `over`. */
void run_loop_wait(struct run_loop *loop, poll_list *fds, int64_t deadline);
/* Ends the command if it still runs, and returns the status that ovprof should exit with. */
int run_loop_finish(struct run_loop *loop, struct notes *notes);

#endif
