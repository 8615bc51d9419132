/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Walks a user stack from the registers and stack bytes that came with a sample. Most frames take
 * one lookup in their image's table of rules. A rule that is a DWARF expression goes to libunwind,
 * and code with no table follows the frame pointer.
 */
#ifndef OVPROF_DAEMON_STACKS_UNWIND_H
#define OVPROF_DAEMON_STACKS_UNWIND_H

#include "daemon/machine/machine.h"
#include "daemon/stream/record.h"

struct registers {
	uint64_t values[MAX_REGISTERS];
	uint64_t known; /* a mask */
};

/* A walk in progress. */
struct unwind_state {
	const struct arch *arch;
	struct registers registers;
	struct cursor stack;
	uint64_t stack_address;
	unsigned int expression_reads; /* by libunwind */
	bool left_stack;	       /* the last step needed a word beyond the copied stack */
};

static inline bool unwind_read(struct unwind_state *state, uint64_t address, uint64_t *ret)
{
	struct cursor c = cursor_at(state->stack, address - state->stack_address);

	*ret = state->arch->word_size == 8 ? cursor_u64(&c) : cursor_u32(&c);
	state->left_stack |= c.bad && address >= state->stack_address;
	return !c.bad;
}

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
