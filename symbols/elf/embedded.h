/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds an ELF file that is stored whole within another file, as Android's libraries are within an
 * APK.
 */
#ifndef OVPROF_SYMBOLS_ELF_EMBEDDED_H
#define OVPROF_SYMBOLS_ELF_EMBEDDED_H

#include "base/util.h"

struct embedded_elf {
	uint64_t offset, size;
};

/*
 * Finds the one whose executable segment is at @offset in @fd. To be mapped, it must start at a
 * page.
 */
bool embedded_elf_find(int fd, uint64_t offset, struct embedded_elf *ret);

#endif
