/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Walks a user stack from the registers and stack bytes that came with a sample. Most frames take
 * one lookup in their image's table of rules. A rule that is a DWARF expression goes to libunwind.
 * A guest's stack may start in its kernel, and the same walk then goes on into the process.
 *
 * The walk never guesses. Where a step rests on less than an unwind table, its result is checked,
 * and the stack is truncated if the check fails.
 */
#ifndef OVPROF_DAEMON_STACKS_UNWIND_H
#define OVPROF_DAEMON_STACKS_UNWIND_H

#include "daemon/machine/machine.h"

struct user_frame {
	uint64_t address;	       /* for a caller, within the call instruction */
	uint64_t sp;		       /* its stack pointer at that address */
	const struct mapping *mapping; /* NULL only for the first */
};

typedef VEC(struct user_frame) user_frames;

/* A zeroed one is ready for use. */
struct unwinder {
	struct expression_stepper *stepper;
	struct job *pending; /* after TRUNCATED_SLOW_FILE: the job that reads what was missing */
};

void unwinder_deinit(struct unwinder *unwinder);
/* Appends at most @limit frames, innermost first, and returns why there are no more. */
enum stack_end unwind(struct unwinder *unwinder, const struct site *site,
		      const struct user_state *user, size_t limit, user_frames *ret);

#endif
