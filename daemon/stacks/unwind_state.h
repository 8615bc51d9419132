/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The registers of the frame that a walk has come to, and the copy of the stack that it reads.
 */
#ifndef OVPROF_DAEMON_STACKS_UNWIND_STATE_H
#define OVPROF_DAEMON_STACKS_UNWIND_STATE_H

#include "daemon/stream/record.h"
#include "symbols/unwind_rule.h"

/* A frame this far from the first is taken to be on another stack. */
#define LARGEST_STACK (16 * MIB)

struct registers {
	uint64_t values[MAX_REGISTERS];
	uint64_t known; /* a mask */
};

struct unwind_state {
	const struct arch *arch;
	const struct user_state *user;
	struct registers registers;
	struct stack_piece piece; /* the one that was read last */
	uint64_t first_sp;
	unsigned int expression_reads; /* by libunwind */
	bool left_copy; /* the last step needed a word of its frame that was not copied */
};

/* Starts at the innermost frame. Returns false if @user lacks the pc or the stack pointer. */
bool unwind_state_init(struct unwind_state *state, const struct arch *arch,
		       const struct user_state *user);

/* Where a walk leaves an x86-64 kernel: goes on with the same registers, in a process of @arch. */
void unwind_state_switch(struct unwind_state *state, const struct arch *arch);

/* Makes the piece that holds @address the current one. Returns false if there is none. */
bool unwind_find_piece(struct unwind_state *state, uint64_t address);

/* Reads a word of the stack. */
_inline_ bool unwind_read(struct unwind_state *state, uint64_t address, uint64_t *ret)
{
	if (address - state->piece.address >= state->piece.bytes.size &&
	    !unwind_find_piece(state, address)) {
		state->left_copy |= address >= state->registers.values[state->arch->sp];
		*ret = 0;
		return false;
	}
	struct cursor c = cursor_at(state->piece.bytes, address - state->piece.address);

	*ret = state->arch->word_size == 8 ? cursor_u64(&c) : cursor_u32(&c);
	return !c.bad;
}

/* Moves the registers on to the caller's, by a RULE_PLAIN. Returns false if a value is missing. */
bool unwind_apply_rule(struct unwind_state *state, const struct unwind_rule *rule);
/* Why a step from the frame at @sp failed: @otherwise, unless too little of the stack was copied.
 */
enum stack_end unwind_why_lost(struct unwind_state *state, uint64_t sp, enum stack_end otherwise);

#endif
