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
	int stop_signal;    /* the signal to forward to the command, or 0 */
	/* `timed_out` means that --duration passed, or that the given processes all exited. */
	bool over, timed_out;
	bool interrupted; /* by a signal */
	/* A pidfd for each given process, or -1 if it has exited or has no pidfd. */
	VEC(int) processes;
	bool polls_proc; /* some process has no pidfd */
	poll_list polled;
};

/* An initializer that makes run_loop_deinit() safe without run_loop_init(). */
#define RUN_LOOP_UNUSED                                                    \
	{                                                                  \
		.scope.cgroup_fd = -1, .command.link = -1, .signal_fd = -1 \
	}

/* Blocks the signals that end a run, so call this before any thread starts. */
struct error *run_loop_init(struct run_loop *loop, const struct scope_options *options,
			    const char *const *command);
void run_loop_deinit(struct run_loop *loop);
/* Sets `begin` and `end`, and lets the command exec. */
struct error *run_loop_start(struct run_loop *loop);
/*
 * Waits until one of @fds is ready, the run ends or @deadline passes, and updates `over`. It may
 * return sooner. @fds may be NULL.
 */
void run_loop_wait(struct run_loop *loop, poll_list *fds, int64_t deadline);
/*
 * Asks the command to exit if it is still running, and adds a note if it does not. Returns the
 * status that ovprof should exit with.
 */
int run_loop_finish(struct run_loop *loop, struct notes *notes);

/* Fails unless @repeat, the value of --repeat or 0, makes sense for such a run. */
struct error *run_loop_check_repeat(const struct scope_options *options, const char *const *command,
				    uint64_t repeat);
/* Whether the run did all its work, so that it can be compared with other repeats. */
bool run_loop_is_whole(const struct run_loop *loop);
/*
 * For after run_loop_finish(). Whether run number @done of @wanted should be followed by another.
 * If the repeats have to end early, a note says why.
 */
bool run_loop_repeats(const struct run_loop *loop, uint64_t done, uint64_t wanted,
		      struct notes *notes);

#endif
