/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names such as strlen@plt, for x86 and arm64. Linkers order and shape the entries differently, so
 * each is decoded to find the GOT slot that it jumps through, and named by that slot's relocation.
 */
#ifndef OVPROF_SYMBOLS_ELF_PLT_H
#define OVPROF_SYMBOLS_ELF_PLT_H

#include "symbols/elf/file.h"
#include "symbols/symtab.h"

bool is_plt_section(const struct elf_section *section);
/* @symtab must already hold the file's own symbols, which name the targets of IFUNCs. */
void plt_add_symbols(struct elf_file *file, struct symtab *symtab);

#endif
