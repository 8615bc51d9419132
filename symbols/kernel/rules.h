/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The unwind rules of an x86-64 Linux kernel or module that is running. They come from its ORC
 * table, or else from its frame pointers and its instructions. All addresses are run-time
 * addresses.
 *
 * The tables are copies of a guest's memory, so nothing in them is trusted.
 */
#ifndef OVPROF_SYMBOLS_KERNEL_RULES_H
#define OVPROF_SYMBOLS_KERNEL_RULES_H

#include "base/buffer.h"
#include "symbols/symtab.h"
#include "symbols/unwind/derive.h"
#include "symbols/unwind/rule_cache.h"

#define ORC_ADDRESS_SIZE 4
#define ORC_ENTRY_SIZE 6

struct orc_format {
	uint8_t type_bits;	     /* 2 before Linux 6.4, and then 3 */
	uint8_t end_bit, signal_bit; /* in the byte that has the type; 0 if there is no such bit */
	bool has_renumbered_registers; /* see orc_registers_are_renumbered() */
};

/* Fill in the first part, and leave the rest zeroed. Only one thread may use it at a time. */
struct kernel_rules {
	uint64_t start; /* of the code */

	struct orc_format format;
	uint64_t addresses_at; /* each address is stored as a distance from its own position */
	buffer addresses, entries;

	/* Without ORC. */
	buffer code;
	uint64_t entry_start,
		entry_end;	     /* the assembly code that interrupts and system calls enter */
	const struct symtab *symtab; /* or NULL; not owned */

	struct code_reader reader;
	struct rule_cache cache;
};

void kernel_rules_destroy(struct kernel_rules *rules);

/* Linux 7 gave the registers new numbers. Most entries of any table are based on the stack pointer.
 */
bool orc_registers_are_renumbered(struct cursor entries);

/*
 * For a calling frame, @address is one byte before the return address. The result is valid until
 * the next call.
 */
const struct unwind_rule *kernel_rules_find(struct kernel_rules *rules, uint64_t address,
					    bool is_caller);
/* Whether a call instruction ends at @address. Only rules that are derived need this check. */
bool kernel_rules_follows_call(struct kernel_rules *rules, uint64_t address);

#endif
