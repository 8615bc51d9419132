/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The unwind rules of one ELF file, by address. A rule is computed once, from the first of these
 * that has one: Go's function table, .eh_frame, .debug_frame, or the instructions themselves.
 */
#ifndef OVPROF_SYMBOLS_UNWIND_TABLE_H
#define OVPROF_SYMBOLS_UNWIND_TABLE_H

#include "symbols/dwarf/cfi.h"

/* Gives a table the things that few addresses need, so that the table itself does no I/O. */
struct rule_supplier {
	const struct cfi *(*debug_frame)(struct rule_supplier *supplier);
	/* Copies up to @size bytes from @offset in the file, and returns how many there are. */
	size_t (*read)(struct rule_supplier *supplier, uint64_t offset, void *data, size_t size);
	/* Those two set this if they failed only because the data is not at hand yet. */
	bool incomplete;
	/*
	 * The table sets this when it derives a rule from instructions, which can take a
	 * millisecond.
	 */
	bool derived;
};

struct rule_table;

/* Reads the usual tables from @file, which it takes, and closes the file's descriptor. */
struct rule_table *rule_table_create(struct elf_file *file, const struct arch *arch,
				     struct rule_supplier *supplier);
void rule_table_destroy(struct rule_table *table);
struct elf_file *rule_table_file(const struct rule_table *table);

/*
 * The rule at @offset in the file. For a calling frame, that is one byte before the return address.
 * The result is valid until the next call, and is NULL if the supplier was incomplete. For
 * firmware,
 * @offset is the link-time address.
 */
const struct unwind_rule *rule_table_find(struct rule_table *table, uint64_t offset,
					  bool is_caller);
/* Likewise, for a frame whose rule needs the frame pointer when that is not known. It is derived.
 */
const struct unwind_rule *rule_table_find_without_fp(struct rule_table *table, uint64_t offset,
						     bool is_caller);
/* Whether a call instruction ends at @offset. */
bool rule_table_follows_call(struct rule_table *table, uint64_t offset);
/* Whether more of the file's code reuses the register than keeps a frame pointer in it. */
bool rule_table_omits_frame_pointers(struct rule_table *table);

#endif
