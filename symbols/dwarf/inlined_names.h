/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names an image's inlined functions, so that one name is one function, as namer.h does for
 * symbols.
 *
 * A function that also has a symbol gets that symbol's name, so its inlined and its called copies
 * share a row. Any other gets its plain name, with its parameters or its source file added if a
 * symbol, or another inlined function in the compilation units read so far, has the same name.
 */
#ifndef OVPROF_SYMBOLS_DWARF_INLINED_NAMES_H
#define OVPROF_SYMBOLS_DWARF_INLINED_NAMES_H

#include "base/hash_table.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/names/namer.h"

/* Zero it, and then set the first two members, which must be for the same image. */
struct inlined_names {
	struct debug_info *debug;
	struct namer *namer;

	HASH_TABLE(struct inlined_function) functions;
	HASH_TABLE(struct inlined_group) groups;
	struct string_pool strings;
};

void inlined_names_deinit(struct inlined_names *names);
/* Returns NULL if @function is NULL or has no name. @names owns the string. */
const char *inlined_name(struct inlined_names *names, const struct source_function *function);

#endif
