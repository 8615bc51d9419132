/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opens a file's DWARF with libdw, after decompressing and relocating the sections where libdw
 * cannot.
 */
#ifndef OVPROF_SYMBOLS_DWARF_FILE_H
#define OVPROF_SYMBOLS_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "symbols/elf/file.h"

enum dwarf_use {
	DWARF_FOR_SOURCE, /* lines and inlined functions */
	DWARF_FOR_FRAMES, /* .debug_frame */
};

/*
 * Decompresses the sections that @use needs and hides the rest, so @file cannot be opened for
 * another use afterwards. A kernel module is relocated to the addresses that elf_lay_out_module()
 * assigns.
 */
struct error *dwarf_file_open(struct elf_file *file, enum dwarf_use use, Dwarf **ret);

#endif
