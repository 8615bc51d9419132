/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Unwind rules by address. libdw works a rule out once from .eh_frame or .debug_frame, and it is
 * kept here in a form that takes no interpreting: each register is a base plus an offset.
 */
#ifndef OVPROF_SYMBOLS_DWARF_CFI_H
#define OVPROF_SYMBOLS_DWARF_CFI_H

#include "symbols/arch.h"
#include "symbols/elf/finder.h"

#define CFI_BASE_CFA 0xff

/* register = base + offset or, with `load`, the word at that address. */
struct cfi_move {
	uint8_t target, base;
	bool load;
	int32_t offset;
};

enum cfi_kind {
	CFI_MISSING, /* no table covers the address */
	CFI_PLAIN,
	CFI_EXPRESSION, /* it takes a DWARF expression */
	CFI_ROOT,	/* there is no caller */
};

struct cfi_rule {
	uint8_t kind;
	bool signal; /* the caller was interrupted, and did not call */
	uint8_t return_register;
	uint8_t nr_moves;
	struct cfi_move cfa;
	struct cfi_move moves[];
};

struct cfi_table;

/* Takes @file. @finder is asked for a debug file only if an address needs one. */
struct cfi_table *cfi_table_create(struct elf_file *file, const struct arch *arch,
				   const struct finder *finder);
void cfi_table_destroy(struct cfi_table *table);
struct elf_file *cfi_table_file(const struct cfi_table *table);
/* The rule at an offset in the file. Never NULL. */
const struct cfi_rule *cfi_table_rule(struct cfi_table *table, uint64_t offset);

#endif
