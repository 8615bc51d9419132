/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The Go runtime's own table of functions, which even a stripped Go program has. It gives each
 * function's name, and the size of its frame at each instruction.
 */
#ifndef OVPROF_SYMBOLS_ELF_GO_TABLE_H
#define OVPROF_SYMBOLS_ELF_GO_TABLE_H

#include "symbols/elf/file.h"
#include "symbols/symtab.h"

/* It points into its file's memory. A zeroed one has no functions. */
struct go_table {
	struct cursor names, functions, values;
	uint64_t count, text;
	uint8_t instruction_size, flags_at;
};

/* Returns false, with @ret zeroed, if @file has no table that we can read and verify. */
bool go_table_open(struct elf_file *file, struct go_table *ret);
void go_table_add_symbols(struct elf_file *file, struct symtab *symtab);

enum {
	GO_TOP_FRAME = 1, /* it has no caller */
	GO_WRITES_SP = 2, /* it can switch stacks, so `size` may not hold */
};

struct go_frame {
	const char *function;
	uint8_t flags;
	int32_t size; /* how far the stack pointer has moved since the function's first instruction
		       */
};

bool go_table_frame_at(const struct go_table *table, uint64_t address, struct go_frame *ret);

#endif
