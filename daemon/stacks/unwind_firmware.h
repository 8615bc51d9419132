/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Walks a firmware's stack. Firmware is one image, and no frame is added until its return address
 * is seen to follow a call.
 */
#ifndef OVPROF_DAEMON_STACKS_UNWIND_FIRMWARE_H
#define OVPROF_DAEMON_STACKS_UNWIND_FIRMWARE_H

#include "daemon/stacks/unwind.h"
#include "daemon/stacks/unwind_state.h"

/* As unwind(), from the innermost frame, @first, whose registers are in @state. */
enum stack_end unwind_firmware(struct unwinder *unwinder, const struct site *site,
			       struct unwind_state *state, struct user_frame first, size_t limit,
			       user_frames *ret);

#endif
