/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens a file's DWARF with libdw, after doing for the sections what libdw does not. */
#ifndef OVPROF_SYMBOLS_DWARF_FILE_H
#define OVPROF_SYMBOLS_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "symbols/elf/file.h"

enum dwarf_use {
	DWARF_FOR_SOURCE, /* lines and inlined functions */
	DWARF_FOR_FRAMES, /* .debug_frame */
};

/*
 * Unpacks only the sections that @use needs, and hides the rest, so @file serves no other use
 * afterwards. A kernel module is relocated as elf_lay_out_module() places it.
 */
struct error *dwarf_file_open(struct elf_file *file, enum dwarf_use use, Dwarf **ret);

#endif
