/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Unwind rules from DWARF's call frame information, in .eh_frame or .debug_frame. libdw computes
 * them.
 */
#ifndef OVPROF_SYMBOLS_DWARF_CFI_H
#define OVPROF_SYMBOLS_DWARF_CFI_H

#include "symbols/elf/finder.h"
#include "symbols/unwind_rule.h"

/* One of those two sections, in memory. Only the functions that load it do I/O. */
struct cfi;

/* These return NULL if there is no such section. @file must outlive the first one's result. */
struct cfi *cfi_from_eh_frame(struct elf_file *file);
/* Reads it from @file, which it takes, or else from a debug file. */
struct cfi *cfi_from_debug_frame(struct elf_file *file, const struct finder *finder);
void cfi_destroy(struct cfi *cfi);

/*
 * Fills in the rule at @address, and returns the addresses that share it. If @cfi is NULL or lacks
 * the address, the range is empty.
 */
struct cfi_range {
	uint64_t start, end;
} cfi_rule_at(const struct cfi *cfi, const struct arch *arch, uint64_t address,
	      union rule_space *ret);
/* Likewise, from the contents of an .eh_frame that is at @section_address, in a 64-bit process. */
void cfi_rule_in_memory(struct cursor eh_frame, uint64_t section_address, const struct arch *arch,
			uint64_t address, union rule_space *ret);

#endif
