/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads from a kernel's call chain what the CPU was doing. It knows the functions by their names in
 * Linux on x86 and arm64.
 */
#ifndef OVPROF_DAEMON_STACKS_KERNEL_ROLES_H
#define OVPROF_DAEMON_STACKS_KERNEL_ROLES_H

#include "daemon/machine/machine.h"

/* A zeroed one is ready for use. */
struct kernel_roles {
	const struct image *core; /* that `ranges` is of */
	range_map ranges;
};

void kernel_roles_deinit(struct kernel_roles *roles);

/* Running, idle, irq or softirq; or unknown, if @sample has no chain or the kernel has no names. */
enum state kernel_roles_state(struct kernel_roles *roles, const struct machine *machine,
			      const struct sample_record *sample);

/*
 * For the stack of a wait: how many of its innermost places say only that the thread was switched
 * out. Those are the scheduler's, or the whole of an interrupt that preempted user code.
 */
size_t kernel_roles_switch_depth(struct kernel_roles *roles, const struct machine *machine,
				 const struct place *places, size_t depth);

#endif
