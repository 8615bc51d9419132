/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Walks a user stack from the registers and stack bytes that came with a sample. A frame takes one
 * lookup in its image's rule table; a hard one goes to libunwind, and one with no table at all
 * follows the frame pointer. Nothing is guessed: the walk stops where the evidence does.
 */
#ifndef OVPROF_DAEMON_STACKS_UNWIND_H
#define OVPROF_DAEMON_STACKS_UNWIND_H

#include "daemon/machine/address_space.h"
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
};

static inline bool unwind_read(const struct unwind_state *state, uint64_t address, uint64_t *ret)
{
	struct cursor c = cursor_at(state->stack, address - state->stack_address);

	*ret = state->arch->word_size == 8 ? cursor_u64(&c) : cursor_u32(&c);
	return !c.bad;
}

struct user_frame {
	uint64_t address;	       /* for a caller, within the call instruction */
	const struct mapping *mapping; /* NULL only for the first */
};

typedef VEC(struct user_frame) user_frames;

struct unwinder {
	const struct arch *host;
	const struct finder *finder;
	struct expression_stepper *hard;
};

void unwinder_deinit(struct unwinder *unwinder);
/* Appends at most @limit frames, innermost first. Returns whether they reach the root. */
bool unwind(struct unwinder *unwinder, const address_space *space, const struct user_state *user,
	    size_t limit, user_frames *ret);

/* Whether the unwind table says that the code at @offset in @image has no caller. */
bool unwinder_is_root(struct unwinder *unwinder, struct image *image, uint64_t offset);

#endif
