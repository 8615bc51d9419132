/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the small files and the directories of /proc and /sys. */
#ifndef OVPROF_BASE_OS_SYSFS_H
#define OVPROF_BASE_OS_SYSFS_H

#include "base/vec.h"

/* The trimmed contents of a small file such as a sysctl, or NULL. The caller frees them. */
_printf_(1, 2) char *read_small_file(const char *path_format, ...);
/* The number in /proc/sys/kernel/@name, or @fallback. */
long read_kernel_setting(const char *name, long fallback);
/* The sorted names in a directory, without those that start with a dot. */
_printf_(2, 3) void list_directory(string_list *ret, const char *path_format, ...);

#endif
