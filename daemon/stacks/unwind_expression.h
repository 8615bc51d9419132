/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One step through a frame whose rule is a DWARF expression, by libunwind. It knows only the
 * architecture that ovprof was built for; on another, or without it, the step fails.
 */
#ifndef OVPROF_DAEMON_STACKS_UNWIND_EXPRESSION_H
#define OVPROF_DAEMON_STACKS_UNWIND_EXPRESSION_H

#include "daemon/images/unwind_info.h"
#include "daemon/stacks/unwind_state.h"

struct expression_stepper;

struct expression_stepper *expression_stepper_create(void);
void expression_stepper_destroy(struct expression_stepper *stepper);

/*
 * @address is the frame's, and lies at @offset in the file of @info. Returns whether @state is now
 * its caller's.
 */
bool expression_step(struct expression_stepper *stepper, struct unwind_state *state,
		     struct unwind_info *info, uint64_t address, uint64_t offset);

#endif
