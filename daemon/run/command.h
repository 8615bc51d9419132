/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command that the user gave: forked early, held until counters are attached, then run. */
#ifndef OVPROF_DAEMON_RUN_COMMAND_H
#define OVPROF_DAEMON_RUN_COMMAND_H

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

struct command {
	pid_t pid; /* 0 if there is none, or once it has been reaped */
	const char *name;
	int link;   /* a socket: a byte starts it, and it replies only if exec fails */
	int status; /* as a shell would report it, once it has ended */
};

/* Call this before any thread starts. An empty @argv is no command. @user may be NULL. */
struct error *command_prepare(struct command *command, const char *const *argv, const char *user);
/* A command that was never started exits without running. A running command keeps running. */
void command_deinit(struct command *command);
struct error *command_run(struct command *command);
/* Reaps it if it has ended, and returns whether it just did. */
bool command_poll(struct command *command);
/* Sends @signal, unless that is 0, and waits a little. Returns whether it has ended. */
bool command_stop(struct command *command, int signal);

#endif
