/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the kernel's list of its own symbols, either as text or from the compressed tables inside a
 * kernel image.
 */
#ifndef OVPROF_SYMBOLS_KERNEL_KALLSYMS_H
#define OVPROF_SYMBOLS_KERNEL_KALLSYMS_H

#include "base/cursor.h"
#include "base/error.h"

struct kallsym {
	uint64_t address;
	char type; /* the letter that nm prints */
	const char *name;
	const char *module; /* or NULL */
};

typedef void kallsym_fn(const struct kallsym *symbol, void *data);

/*
 * Parses /proc/kallsyms or a System.map in place, and skips lines that are not symbols. Returns the
 * number of the first line that is malformed, or 0.
 */
size_t kallsyms_parse(char *text, kallsym_fn *fn, void *data);

/*
 * Finds and decodes the tables in the memory image of a 64-bit little-endian kernel, from Linux
 * 4.20 on. The tables are checked against each other first, so @fn gets all of the symbols or none.
 * @address is the address of the image's first byte. If it is 0, all symbols may be off by a
 * constant.
 */
struct error *kallsyms_decode(struct cursor image, uint64_t address, kallsym_fn *fn, void *data);

#endif
