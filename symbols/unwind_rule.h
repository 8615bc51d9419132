/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How to get from one frame's registers to its caller's, in a form that is quick to apply: each
 * register is a base plus an offset, or the word at that address.
 */
#ifndef OVPROF_SYMBOLS_UNWIND_RULE_H
#define OVPROF_SYMBOLS_UNWIND_RULE_H

#include "symbols/arch.h"

/*
 * As a base: the canonical frame address. It is the caller's stack pointer, unless a move sets
 * that.
 */
#define BASE_CFA 0xff

struct register_move {
	uint8_t target, base;
	uint16_t load; /* a flag, which fills what would be padding */
	int32_t offset;
};

enum rule_kind {
	RULE_MISSING,
	RULE_PLAIN,
	RULE_EXPRESSION, /* it takes a DWARF expression */
	RULE_ROOT,	 /* there is no caller */
	/* The caller is on another stack, of which there is no copy. */
	RULE_OTHER_STACK,
	/* The function has moved to Go's system stack, and saved the goroutine's pc and sp. */
	RULE_GO_SYSTEM_STACK, /* the saved pc is in a stub that stands for the function */
	RULE_GO_MORE_STACK,   /* the saved pc is the function's return address */
};

/* What a walk by frame pointers makes of a frame. */
enum frame_pointer_use {
	FRAME_POINTER_UNKNOWN,
	FRAME_POINTER_KEPT,
	FRAME_POINTER_UNTOUCHED, /* so the walk skips this frame's caller */
	FRAME_POINTER_REUSED,	 /* as an ordinary register, so the walk goes astray */
};

struct unwind_rule {
	uint8_t kind;
	uint8_t frame_pointer : 2;
	bool signal : 1; /* the caller was interrupted, and did not call */
	/*
	 * The return address that led here was put on the stack by hand, and no call precedes it.
	 */
	bool is_trampoline : 1;
	/*
	 * It was derived from the instructions, so its return address must be seen to follow a
	 * call.
	 */
	bool is_derived : 1;
	/*
	 * Go's scheduler, after which the thread's goroutine is no longer the one that called it.
	 */
	bool changes_goroutine : 1;
	uint8_t return_register;
	uint8_t nr_moves;
	/*
	 * If it is not 0, all the moves only load 64-bit words from this many bytes below the CFA.
	 */
	uint32_t saved_size;
	struct register_move cfa;
	struct register_move moves[];
};

/* Room for any rule. */
union rule_space {
	struct unwind_rule rule;
	char bytes[sizeof(struct unwind_rule) + MAX_REGISTERS * sizeof(struct register_move)];
};

static inline void rule_add_move(struct unwind_rule *rule, struct register_move move)
{
	rule->moves[rule->nr_moves++] = move;
}

#endif
