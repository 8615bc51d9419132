/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a Go program's functions from the table that its runtime keeps for tracebacks. Stripping
 * does not remove that table. The layout is that of Go 1.18 and later.
 */
#ifndef OVPROF_SYMBOLS_ELF_GO_TABLE_H
#define OVPROF_SYMBOLS_ELF_GO_TABLE_H

#include "symbols/elf/file.h"
#include "symbols/symtab.h"

/* Adds all the functions, or none if the table is missing or inconsistent. */
void go_table_add_symbols(struct elf_file *file, struct symtab *symtab);

#endif
