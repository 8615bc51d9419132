/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The unwind rules of firmware. They come from its DWARF alone, except in a Thumb function's
 * epilogue. Code with no table has no rule.
 */
#ifndef OVPROF_SYMBOLS_UNWIND_FIRMWARE_H
#define OVPROF_SYMBOLS_UNWIND_FIRMWARE_H

#include "symbols/unwind/derive.h"
#include "symbols/unwind/table.h"

struct firmware_rules {
	const struct code_reader *code;
	const struct cfi *eh_frame;
	struct rule_supplier *supplier;
	struct cfi_range entry; /* the function at the entry point, which is the root of a stack */
};

struct cfi_range firmware_entry_function(struct elf_file *file);

/*
 * For a calling frame, @address is one byte before the return address. If no call precedes that
 * return address, the rule has `is_trampoline` set. It is then RULE_ROOT if the address starts a
 * function, as at the end of an RTOS task's stack, and otherwise RULE_MISSING.
 */
void firmware_rule_at(const struct firmware_rules *rules, uint64_t address, bool is_caller,
		      union rule_space *ret);
/* The rule at @address as DWARF states it, and the addresses that share it. */
struct cfi_range firmware_stated_rule(const struct firmware_rules *rules, uint64_t address,
				      union rule_space *ret);

/* Whether @rule is that of a function's first instruction. */
static inline bool rule_has_no_frame(const struct arch *arch, const struct unwind_rule *rule)
{
	return rule->kind == RULE_PLAIN && rule->cfa.base == arch->sp && !rule->cfa.offset &&
	       !rule->cfa.load && !rule->nr_moves;
}

/* In thumb.c. Replaces the stated @rule of an interrupted frame, if the code contradicts it. */
void thumb_correct_rule(const struct firmware_rules *rules, uint64_t address,
			struct unwind_rule *rule);

#endif
