/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Unwind rules for generated code. Where these find none, the code is taken to keep a frame
 * pointer.
 */
#ifndef OVPROF_SYMBOLS_JIT_RULE_H
#define OVPROF_SYMBOLS_JIT_RULE_H

#include "symbols/jit/code.h"
#include "symbols/unwind_rule.h"

/* From the function's own table. @offset is within the function. Returns false if there is none. */
bool jit_rule_from_table(const struct arch *arch, const struct jit_body *body, uint64_t size,
			 uint64_t offset, union rule_space *ret);
/*
 * From the next few instructions, on x86, if they show that the frame pointer is not this frame's:
 * in a prologue, in an epilogue, or in a function that keeps none. @code starts at the pc.
 */
bool jit_rule_from_code(const struct arch *arch, struct cursor code, bool is_caller,
			union rule_space *ret);

#endif
