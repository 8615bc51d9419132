/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Derives the unwind rule for code that has no unwind table, from its instructions.
 *
 * It follows the code from the address to a return, and tracks what each instruction does to the
 * stack pointer and to the saved registers. If no path returns, as in a function that ends by
 * calling exit(), it follows the code from the function's prologue to the address instead.
 *
 * The result can be wrong, because nothing marks where a function starts or ends. So a user of the
 * rule must check that the return address which it gives follows a call.
 */
#ifndef OVPROF_SYMBOLS_UNWIND_DERIVE_H
#define OVPROF_SYMBOLS_UNWIND_DERIVE_H

#include "symbols/unwind_rule.h"

/* An image's code, by link-time address. */
struct code_reader {
	const struct arch *arch;
	/* Copies up to @size bytes, and returns how many there are. */
	size_t (*read)(const struct code_reader *code, uint64_t address, void *data, size_t size);
	uint64_t entry_point; /* if the code there has no unwind table; or else 0 */
};

/*
 * Fills in a zeroed rule, which has room for its moves. For a calling frame, @address is the return
 * address. Returns false if no rule was found.
 */
bool derive_rule(const struct code_reader *code, uint64_t address, bool is_caller,
		 struct unwind_rule *ret);
/*
 * The same, but only by following the code to a return. That also holds where stacks are switched.
 */
bool derive_rule_from_return(const struct code_reader *code, uint64_t address, bool is_caller,
			     struct unwind_rule *ret);
/* The same, but only by following the code from @start, where the function has no frame yet. */
bool derive_rule_from_start(const struct code_reader *code, uint64_t start, uint64_t address,
			    bool is_caller, struct unwind_rule *ret);
/* Whether the instruction that ends at @address is a call. */
bool code_follows_call(const struct code_reader *code, uint64_t address);

#endif
