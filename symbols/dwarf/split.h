/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Split DWARF, as -gsplit-dwarf makes it. The binary keeps the line tables and a skeleton for each
 * compilation unit. The rest of the unit, with its inlined functions, is in a .dwo file or in a
 * .dwp package of such files. Both the GNU extension to DWARF 4 and DWARF 5 are supported.
 *
 * libdw reads packages only from version 0.191, looks for .dwo files in few places, and would block
 * at a FIFO. So ovprof finds the unit itself, and gives libdw only that unit's entries to parse.
 */
#ifndef OVPROF_SYMBOLS_DWARF_SPLIT_H
#define OVPROF_SYMBOLS_DWARF_SPLIT_H

#include "base/range_map.h"
#include "symbols/dwarf/file.h"
#include "symbols/elf/finder.h"

/* Where one binary's split units are. Zero it, and then set the first three members. */
struct split_files {
	const struct finder *finder;
	struct elf_file *skeletons; /* the file that has them */
	const char *image_path;	    /* the path that the binary had when it ran */

	bool searched_for_packages;
	VEC(struct elf_file *) packages;
};

void split_files_deinit(struct split_files *files);

struct split_unit;

/* Returns NULL if no file has the unit with the skeleton's id. @files must outlive the unit. */
struct split_unit *split_unit_open(struct split_files *files, Dwarf_Die *skeleton);
void split_unit_close(struct split_unit *unit);
Dwarf_Die split_unit_root(const struct split_unit *unit);

/* The name of the .dwo file that @skeleton refers to, or NULL if it is not a skeleton. */
const char *split_unit_name(Dwarf_Die *skeleton);

/*
 * Appends the addresses of @die to @ret. dwarf_ranges() cannot, as it does not know the skeleton.
 */
void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, range_map *ret);

#endif
