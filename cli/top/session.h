/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `top` looks at: a recording that something else writes, or one that it has made for it. */
#ifndef OVPROF_CLI_TOP_SESSION_H
#define OVPROF_CLI_TOP_SESSION_H

#include "daemon/recorder_child.h"

struct top_session {
	char *path;
	char *directory; /* of our own, or NULL */
	struct recorder_child recorder;
	int messages; /* what that has said, or -1 */
};

/* Returns once the recording is there. @options may be changed. */
struct error *top_session_start(struct top_session *session, struct record_options *options,
				const char *const *command);

/* Ends the recorder, passes on what it said, and returns its status. */
int top_session_end(struct top_session *session);

#endif
