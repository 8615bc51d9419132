/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the sections of one split unit within a .dwo file or a .dwp package, and presents them to
 * libdw as a file of their own.
 */
#ifndef OVPROF_SYMBOLS_DWARF_PACKAGE_H
#define OVPROF_SYMBOLS_DWARF_PACKAGE_H

#include "symbols/dwarf/file.h"

enum unit_part {
	PART_INFO,
	PART_ABBREV,
	PART_STR,
	PART_STR_OFFSETS,
	PART_RNGLISTS,
	PART_COUNT,
};

/* The parts point into the file, which must stay open. */
struct packed_unit {
	struct cursor parts[PART_COUNT];
	struct view_image *image; /* the headers that `view` reads */
	Elf *view;
	Dwarf *dwarf;
	Dwarf_Die root;
};

/* Returns false, and leaves nothing to close, unless @file has the unit with @id. */
bool packed_unit_open(struct elf_file *file, uint64_t id, struct packed_unit *ret);
void packed_unit_close(struct packed_unit *unit);

#endif
