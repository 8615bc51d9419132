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

/* The contents of a DWARF section, decompressed in either of the two ways that exist. */
struct cursor dwarf_section_cursor(struct elf_file *file, struct elf_section *section);
/* The same for .debug_@suffix or .zdebug_@suffix. It is empty if the file has neither. */
struct cursor dwarf_section_named(struct elf_file *file, const char *suffix);

/* A string attribute of @die itself, or NULL. */
const char *dwarf_own_string(Dwarf_Die *die, unsigned int attribute);

#endif
