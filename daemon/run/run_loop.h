/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The time during which a target is watched: it starts the command, waits for descriptors, and says
 * when it is over, by the command's exit, the processes', --duration or a signal.
 */
#ifndef OVPROF_DAEMON_RUN_RUN_LOOP_H
#define OVPROF_DAEMON_RUN_RUN_LOOP_H

#include <poll.h>

#include "daemon/run/command.h"
#include "daemon/run/scope.h"

typedef VEC(struct pollfd) poll_list;

struct watch {
	struct target target;
	struct command command;
	const struct target_options *options;
	int signal_fd;
	int64_t begin, end; /* on CLOCK_MONOTONIC, with --delay and --duration applied */
	int stop_signal;    /* one that the command has not had yet */
	bool over, timed_out;
	VEC(int) processes; /* for each given with -p, a pidfd, or -1 once it has exited or if there
			       is none */
	bool polls_proc;    /* some process has no pidfd */
	poll_list polled;
};

/* One that may be given to watch_deinit() without watch_init(). */
#define WATCH_UNUSED                                                        \
	{                                                                   \
		.target.cgroup_fd = -1, .command.link = -1, .signal_fd = -1 \
	}

/* Blocks the signals that end it, so call this before any thread starts. */
struct error *watch_init(struct watch *watch, const struct target_options *options,
			 const char *const *command);
void watch_deinit(struct watch *watch);
/* Lets the command go. */
struct error *watch_start(struct watch *watch);
/* Waits until @deadline at most, or for one of @fds, which may be NULL, and updates `over`. */
void watch_wait(struct watch *watch, poll_list *fds, int64_t deadline);
/* Ends the command if it still runs, and returns the status that ovprof should exit with. */
int watch_finish(struct watch *watch, struct notes *notes);

#endif
