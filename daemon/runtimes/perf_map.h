/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names generated code from the process's perf-PID.map, as that grows. The process's owner controls
 * the file.
 */
#ifndef OVPROF_DAEMON_RUNTIMES_PERF_MAP_H
#define OVPROF_DAEMON_RUNTIMES_PERF_MAP_H

#include "daemon/machine/machine.h"

/* The image for all anonymous code of @process. */
struct image *perf_map_image_create(struct machine *machine, const struct process *process);

#endif
