/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells apart the frames that a reader skips or looks for: those that only start a program or a
 * thread, and those at which a call enters a library.
 */
#ifndef OVPROF_REPORT_ANALYSIS_FRAME_ROLES_H
#define OVPROF_REPORT_ANALYSIS_FRAME_ROLES_H

#include "report/query/stacks.h"

typedef VEC(bool) site_flags;

/*
 * For each site of @stacks, whether it starts a program or a thread, as _start does. Some, such as
 * clone(), are also called in the usual way.
 */
void find_startup_sites(const struct profile *profile, const struct stack_tree *stacks,
			site_flags *ret);
/*
 * Whether two functions belong to different bodies of code. A language's standard library counts as
 * a body of its own, though it is compiled into the program.
 */
bool sites_cross_library(const struct profile *profile, const struct site *a, const struct site *b);
/* Whether @path is a source file of the system or of a standard library, which code is inlined
 * from. */
bool is_system_header(const char *path);

#endif
