/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which of a process's mappings cannot have been unloaded: its program, the libraries that the
 * program needs, and the vDSO. This reads files, so it is only for a machine that is imported.
 */
#ifndef OVPROF_DAEMON_MACHINE_PERMANENT_CODE_H
#define OVPROF_DAEMON_MACHINE_PERMANENT_CODE_H

#include "daemon/machine/tasks.h"

/* Removes all other mappings. */
void keep_only_permanent_code(struct process *process);

#endif
