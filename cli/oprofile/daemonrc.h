/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * opcontrol's settings: lines of KEY=value in ~/.oprofile/daemonrc. Keys that ovprof does not use
 * are preserved.
 */
#ifndef OVPROF_CLI_OPROFILE_DAEMONRC_H
#define OVPROF_CLI_OPROFILE_DAEMONRC_H

#include "base/error.h"

/* A zeroed struct is empty. */
struct daemonrc {
	string_list lines;
	bool changed;
};

/* A missing file counts as empty. */
struct error *daemonrc_load(struct daemonrc *rc, const char *path);
struct error *daemonrc_save(const struct daemonrc *rc, const char *path);
void daemonrc_deinit(struct daemonrc *rc);

/* NULL if it is unset, empty, "none" or "0". */
const char *daemonrc_get(const struct daemonrc *rc, const char *key);
/* Does nothing if @value is NULL. */
void daemonrc_set(struct daemonrc *rc, const char *key, const char *value);

#endif
