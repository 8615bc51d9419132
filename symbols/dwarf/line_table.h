/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decodes a DWARF line program. libdw is not used for this, because it sorts the rows of all
 * sequences together. The rows of a function that the linker discarded start at address 0, and
 * would be mixed with those of real code. This decoder drops such sequences whole.
 */
#ifndef OVPROF_SYMBOLS_DWARF_LINE_TABLE_H
#define OVPROF_SYMBOLS_DWARF_LINE_TABLE_H

#include "symbols/elf/file.h"

struct line_range {
	uint64_t start, end;
	uint32_t file, line;
};

typedef VEC(struct line_range) line_table;

/* Distinguishes real code from code that the linker discarded and left at address 0, 1 or -1. */
struct linked_code {
	const struct elf_file *file;
	uint64_t lowest;
};

static inline bool is_linked_code(struct linked_code code, uint64_t start)
{
	return start >= code.lowest && elf_code_section_at(code.file, start);
}

/*
 * Decodes the program at @offset of @section, sorted for vec_find_range(). False if it is damaged.
 */
bool line_table_decode(struct linked_code code, struct cursor section, uint64_t offset,
		       line_table *ret);

#endif
