/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Safely opens a path that another user controls. */
#ifndef OVPROF_BASE_OS_REGULAR_FILE_H
#define OVPROF_BASE_OS_REGULAR_FILE_H

#include "base/util.h"

#define MAX_LOCKED_FILES 2

/*
 * Makes open_regular() refuse @paths until the next call, or refuse nothing if @paths is NULL.
 * Closing any descriptor of a file drops this process's POSIX locks on that file, and another user
 * could link to a locked recording to make that happen.
 */
void set_locked_files(const char *const paths[MAX_LOCKED_FILES]);
/*
 * Opens @path for reading if it is a regular file, and otherwise returns -1 with errno set. It
 * never blocks on a FIFO or opens a device. @flags may hold O_NOFOLLOW.
 */
int open_regular(const char *path, int flags);

#endif
