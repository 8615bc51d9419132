/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows one process's perf-PID.map as it grows. The process's owner controls that file. */
#ifndef OVPROF_DAEMON_RUNTIMES_PERF_MAP_H
#define OVPROF_DAEMON_RUNTIMES_PERF_MAP_H

#include "daemon/machine/image.h"
#include "daemon/stream/record.h"

struct jit_watch;

/* @started is when the program began, on the source's clock, or 0. See struct jit_map. */
struct jit_watch *jit_watch_create(const struct origin *origin, int32_t pid, int64_t started,
				   _Atomic uint64_t *all_memory);
void jit_watch_destroy(struct jit_watch *watch);

/* Sets the symbol of @place, or the reason why it has none. */
void jit_watch_name(struct jit_watch *watch, int64_t time, struct place *place);

#endif
