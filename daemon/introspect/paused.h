/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies a paused vCPU's state and stacks from the daemon, as the BPF program does at an interrupt.
 */
#ifndef OVPROF_DAEMON_INTROSPECT_PAUSED_H
#define OVPROF_DAEMON_INTROSPECT_PAUSED_H

#include "daemon/introspect/memory.h"

/* Appends the pieces to @ret. It copies no stack if the limits are 0. @ram stays the caller's. */
void guest_copy_paused(struct guest_ram *ram, const struct guest_plan *plan, uint64_t per_cpu,
		       const struct guest_registers *registers, struct ovprof_stack_limits limits,
		       buffer *ret);

#endif
