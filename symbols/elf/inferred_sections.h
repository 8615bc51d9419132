/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Infers the sections of an ELF file that has no section headers, as sstrip and objcopy
 * --strip-sections leave it. The program headers and the dynamic table locate everything that the
 * loader and the C++ runtime need: code, dynamic symbols and unwind tables.
 */
#ifndef OVPROF_SYMBOLS_ELF_INFERRED_SECTIONS_H
#define OVPROF_SYMBOLS_ELF_INFERRED_SECTIONS_H

#include "symbols/elf/file.h"

/* Fills file->sections, which must be empty. The sections have no `scn`. */
void elf_infer_sections(struct elf_file *file);

#endif
