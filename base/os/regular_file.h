/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Safely opens a path that another user controls. */
#ifndef OVPROF_BASE_OS_REGULAR_FILE_H
#define OVPROF_BASE_OS_REGULAR_FILE_H

#include "base/util.h"

#define MAX_LOCKED_FILES 2

/*
 * Closing any descriptor of a file drops the POSIX locks that this process has on it, and anyone
 * can make a link to one. So open_regular() refuses @paths, until this is called again. NULL is
 * none.
 */
void set_locked_files(const char *const paths[MAX_LOCKED_FILES]);
/*
 * Opens @path for reading only if it is a regular file, so that no FIFO blocks and no device sees
 * an open. Returns -1 with errno set otherwise. @flags may hold O_NOFOLLOW.
 */
int open_regular(const char *path, int flags);

#endif
