/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Unwind rules by address. libdw computes the rule for an address once, from .eh_frame or
 * .debug_frame. It is cached in a form that is quick to apply: each register is a base plus an
 * offset.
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

/* An image's .debug_frame, in memory. */
struct debug_frame;

/* Reads it from @file, which it takes, or else from a debug file. Returns NULL if there is none. */
struct debug_frame *debug_frame_load(struct elf_file *file, const struct finder *finder);
void debug_frame_destroy(struct debug_frame *frame);

/* Gives a table the things that few addresses need, so that the table itself does no I/O. */
struct cfi_supplier {
	const struct debug_frame *(*debug_frame)(struct cfi_supplier *supplier);
	bool (*read)(struct cfi_supplier *supplier, uint64_t offset, void *data, size_t len);
	/* Those two set this if they failed only because the data is not at hand yet. */
	bool incomplete;
};

struct cfi_table;

/* Reads .eh_frame from @file, which it takes, and closes the file's descriptor. */
struct cfi_table *cfi_table_create(struct elf_file *file, const struct arch *arch);
void cfi_table_destroy(struct cfi_table *table);
struct elf_file *cfi_table_file(const struct cfi_table *table);
/* The rule at @offset in the file, or NULL if @supplier was incomplete. */
const struct cfi_rule *cfi_table_rule(struct cfi_table *table, uint64_t offset,
				      struct cfi_supplier *supplier);

#endif
