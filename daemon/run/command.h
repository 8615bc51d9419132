/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The user's command. Its process is forked early, and waits to exec until the counters are
 * attached.
 */
#ifndef OVPROF_DAEMON_RUN_COMMAND_H
#define OVPROF_DAEMON_RUN_COMMAND_H

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/os/process.h"

struct command {
	pid_t pid; /* 0 if there is none, or once it has been reaped */
	const char *name;
	struct owner owner;
	/*
	 * A socket to the child. It reads variables until an empty string makes it exec, and it
	 * replies only if exec fails.
	 */
	int link;
	int status; /* as a shell would report it, once it has ended */
};

/* Forks the child, unless @argv is empty. Call this before any thread starts. @user may be NULL. */
struct error *command_prepare(struct command *command, const char *const *argv, const char *user);
/* A command that was never started exits without running. A running command keeps running. */
void command_deinit(struct command *command);
/* Puts @entry, which is NAME=VALUE, in the environment of a command that has not run yet. */
void command_set_variable(struct command *command, const char *entry);
struct error *command_run(struct command *command);
/* Reaps the command if it has exited. Returns true only from the call that reaps it. */
bool command_poll(struct command *command);
/* Sends @signal unless it is 0, and waits up to two seconds. Returns whether the command exited. */
bool command_stop(struct command *command, int signal);

#endif
