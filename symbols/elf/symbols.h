/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Collects the functions of an ELF file from all the tables that describe them. */
#ifndef OVPROF_SYMBOLS_ELF_SYMBOLS_H
#define OVPROF_SYMBOLS_ELF_SYMBOLS_H

#include "symbols/elf/file.h"
#include "symbols/symtab.h"

/* A symbol table within its file. */
struct elf_symbol_table {
	struct elf_file *file;
	Elf_Data *data;
	struct cursor names;
	size_t count;
};

/* Returns false if @section is NULL or cannot be read. */
bool elf_symbol_table_init(struct elf_symbol_table *table, struct elf_file *file,
			   struct elf_section *section);
/* Returns the name of symbol @index, or NULL. */
const char *elf_symbol_at(const struct elf_symbol_table *table, size_t index, GElf_Sym *ret);
/* Its value, without the lowest bit if that only marks Arm's Thumb code. */
uint64_t elf_symbol_address(const struct elf_file *file, const GElf_Sym *sym);

/* Whether the file has a .symtab that still lists its local functions. */
bool elf_has_all_symbols(struct elf_file *file);
bool elf_has_function_at(struct elf_file *file, uint64_t address);

/*
 * Fills @ret with link-time addresses from .symtab, .dynsym, .gnu_debugdata, the PLT and .eh_frame.
 * Either file may be NULL. After an error @ret still holds what could be read.
 */
struct error *elf_symbols_load(struct elf_file *binary, struct elf_file *debug, struct symtab *ret);

/*
 * Assigns addresses to the executable sections of a relocatable file, such as a kernel module. The
 * first section is at 0, which is also its offset in the loaded module.
 */
void elf_lay_out_module(struct elf_file *file);

#endif
