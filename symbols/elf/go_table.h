/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The functions of a Go program, from the table that its runtime keeps for tracebacks, and that
 * stripping leaves in place. The layout is that of Go 1.18 and later.
 */
#ifndef OVPROF_SYMBOLS_ELF_GO_TABLE_H
#define OVPROF_SYMBOLS_ELF_GO_TABLE_H

#include "symbols/elf/file.h"
#include "symbols/symtab.h"

/* Adds all of them, or none if there is no such table or it does not check out. */
void go_table_add_symbols(struct elf_file *file, struct symtab *symtab);

#endif
