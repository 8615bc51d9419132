/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Notices code that has taken the place of a file with no record of it. The kernel reports neither
 * munmap nor mremap, so generated code can move to where a closed library was. For a process that
 * has anonymous code, the loader therefore looks at /proc after each drain.
 */
#ifndef OVPROF_DAEMON_MACHINE_MOVED_CODE_H
#define OVPROF_DAEMON_MACHINE_MOVED_CODE_H

#include "daemon/machine/machine.h"

struct job *moved_code_start_check(const struct site *site);

/* Returns the job that a sample at @site has to wait for, or NULL. */
static inline struct job *moved_code_check(const struct site *site)
{
	return site->time <= site->process->maps_checked_at ? NULL : moved_code_start_check(site);
}

#endif
