/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Controls the daemon, for both ovprof's verbs and opcontrol. */
#ifndef OVPROF_CLI_DAEMON_H
#define OVPROF_CLI_DAEMON_H

#include "base/options.h"

/*
 * Starts ovprofd with @args, which end with NULL, and returns once it responds. If a daemon is
 * already running, this resumes it if @may_resume is set, and otherwise fails.
 */
struct error *daemon_start(const char *directory, char *const *args, bool may_resume,
			   struct notes *notes);

/*
 * Sends any other verb to the daemon. If none is running, verbs that only change the recording
 * still work.
 */
struct error *daemon_order(const char *directory, const char *verb, const char *argument,
			   struct notes *notes);

#endif
