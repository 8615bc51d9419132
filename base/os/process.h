/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ovprof's own process: its limit on open files, and the user who ran it through sudo. */
#ifndef OVPROF_BASE_OS_PROCESS_H
#define OVPROF_BASE_OS_PROCESS_H

#include "base/util.h"

/* Raises the limit on open files as far as allowed, and returns it. */
uint64_t raise_file_limit(void);
/* Whether enough descriptors are left for short uses if @fd, which was just opened, stays open. */
bool descriptor_can_be_kept(int fd);
/* About how many descriptors are left for those uses. */
uint64_t descriptors_in_reserve(void);

struct owner {
	uid_t user;
	gid_t group;
};

/* The user who ran sudo, who should own output files. Without sudo both ids are -1. */
struct owner sudo_caller(void);

/* Makes a write past `ulimit -f` fail with EFBIG. By default it would kill the process. */
void survive_file_size_limit(void);

#endif
