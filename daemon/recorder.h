/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One recording from start to end: what `ovprof record` and ovprofd both do. */
#ifndef OVPROF_DAEMON_RECORDER_H
#define OVPROF_DAEMON_RECORDER_H

#include "daemon/output.h"
#include "daemon/record_options.h"

/* Called as sampling starts, and a few times a second from then on. */
typedef void record_progress_fn(struct record_status *status, const struct record_options *options);

/* @command is an argument vector, which may be empty. The caller frees the notes in @status. */
struct error *record(const struct record_options *options, const char *const *command,
		     record_progress_fn *progress, struct record_status *status);

#endif
