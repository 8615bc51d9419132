/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A build id does not fix where a file's code is. patchelf and prelink move code and keep the id,
 * and some builds set a constant id. These checks compare a file with whatever is known about the
 * layout of the file that ran. Each passes unless it finds a contradiction.
 */
#ifndef OVPROF_SYMBOLS_ELF_LAYOUT_H
#define OVPROF_SYMBOLS_ELF_LAYOUT_H

#include "symbols/elf/file.h"

/* An executable mapping of a file. The size is 0 if none is known. */
struct file_mapping {
	uint64_t start, offset, size;
};

typedef VEC(uint64_t) address_list;

/* Whether a loader could have made @mapping from the segments of @file. */
bool elf_fits_mapping(const struct elf_file *file, struct file_mapping mapping);
/* Whether @file, such as a debug file, has its code at the same link-time addresses as @binary. */
bool elf_fits_binary(const struct elf_file *file, const struct elf_file *binary);
/* Whether functions can start at all of @starts, which are sorted link-time addresses. */
bool elf_fits_functions(struct elf_file *file, const address_list *starts);

#endif
