/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the daemon keeps its recording, its socket and its log. */
#ifndef OVPROF_STORE_SESSION_DIR_H
#define OVPROF_STORE_SESSION_DIR_H

#include "base/error.h"

#define DAEMON_INPUT "@daemon"
#define DEFAULT_SESSION_DIR "/var/lib/ovprof"
#define SESSION_LOG "log"

/* @given, or else $OVPROF_SESSION_DIR, or else the default. */
const char *session_dir_path(const char *given);
/* The path of the daemon's recording. The caller frees it. */
char *session_dir_recording(const char *given);
/* Creates the directory if it is missing. Fails if another user owns it or can write to it. */
struct error *session_dir_open(const char *path, int *fd_ret);

#endif
