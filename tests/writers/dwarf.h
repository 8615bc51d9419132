/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds unwind tables and line tables to a file that elf.h is building. For a function that pushes
 * %rbp with its first instruction:
 *
 *	dwarf_add_eh_frame(&elf, 0x2000,
 *			   { 0x1000, 0x20, CFA({ DW_CFA_advance_loc, 1 },
 *					       { DW_CFA_def_cfa_offset, 16 },
 *					       { DW_CFA_offset, 6, -16 }) });
 *	dwarf_add_lines(&elf, 5, { "a.c", ROWS({ 0x1000, 10 }, { 0x1008, 12 }, { 0x1020, END }) });
 */
#ifndef OVPROF_TESTS_WRITERS_DWARF_H
#define OVPROF_TESTS_WRITERS_DWARF_H

#include <dwarf.h>

#include "tests/writers/elf.h"

/* Expands to two values: a pointer to the items, and their number. */
#define LIST_OF(type, ...) \
	(const type[]){ __VA_ARGS__ }, sizeof((const type[]){ __VA_ARGS__ }) / sizeof(type)

/*
 * A DW_CFA_ opcode and its operands, in the order in which the DWARF standard lists them. Offsets
 * and distances are in bytes, and may be negative: the writer chooses an encoding that holds them.
 */
struct cfa_instruction {
	uint8_t opcode;
	int64_t first, second;
	struct cursor expression; /* for the three opcodes that take one */
};

#define CFA(...) LIST_OF(struct cfa_instruction, __VA_ARGS__)

/*
 * One function's entry. Its instructions start from the state just after a call on the file's
 * machine: the return address is on the stack on x86, and elsewhere in the link register.
 */
struct fde_spec {
	uint64_t start, size;
	const struct cfa_instruction *instructions;
	size_t nr_instructions;
	bool is_signal_frame;
	/* For .eh_frame only. */
	bool has_personality;	 /* as C++ functions have */
	bool absolute_addresses; /* in place of the usual 32-bit relative ones */
};

/* Adds .eh_frame at @address, and after it the index .eh_frame_hdr. */
void dwarf_add_eh_frame_list(struct elf_writer *elf, uint64_t address, const struct fde_spec *fdes,
			     size_t count);
#define dwarf_add_eh_frame(elf, address, ...) \
	dwarf_add_eh_frame_list(elf, address, LIST_OF(struct fde_spec, __VA_ARGS__))

void dwarf_add_debug_frame_list(struct elf_writer *elf, const struct fde_spec *fdes, size_t count);
#define dwarf_add_debug_frame(elf, ...) \
	dwarf_add_debug_frame_list(elf, LIST_OF(struct fde_spec, __VA_ARGS__))

/* In place of a line number: the sequence of rows ends at this address, and another may follow. */
#define END (-1)

struct line_row {
	uint64_t address;
	int32_t line;
};

#define ROWS(...) LIST_OF(struct line_row, __VA_ARGS__)

/* A compilation unit, which covers the addresses of its sequences. Its directory is /src. */
struct unit_spec {
	const char *file;
	const struct line_row *rows;
	size_t nr_rows;
};

/* Adds .debug_line and the sections that lead to it. @version is that of the line tables, 2 to 5.
 */
void dwarf_add_lines_list(struct elf_writer *elf, int version, const struct unit_spec *units,
			  size_t count);
#define dwarf_add_lines(elf, version, ...) \
	dwarf_add_lines_list(elf, version, LIST_OF(struct unit_spec, __VA_ARGS__))

#endif
