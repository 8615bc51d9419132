/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes a file that takes its name only once it is whole. Until then it has no name at all, so
 * nothing is left behind however the program ends, and an earlier file of that name is unharmed.
 */
#ifndef OVPROF_BASE_OS_REPLACEMENT_H
#define OVPROF_BASE_OS_REPLACEMENT_H

#include <sys/types.h>

#include "base/error.h"
#include "base/os/process.h"

/* A zeroed one may be passed to replacement_deinit(). */
struct replacement {
	FILE *out;
	const char *path;
	mode_t mode;
	struct owner owner;
	bool keeps_mode; /* `mode` is that of the earlier file, so the umask does not apply */
};

/* @mode is for a new file. A file that is replaced keeps its own. @path must outlive @file. */
struct error *replacement_init(struct replacement *file, const char *path, mode_t mode,
			       struct owner owner);
void replacement_deinit(struct replacement *file);
/* Fails if any write to `out` has failed. */
struct error *replacement_publish(struct replacement *file);

#endif
