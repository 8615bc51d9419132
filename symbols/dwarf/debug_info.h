/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Maps an address to its source line and to the functions inlined there. Each compilation unit is
 * read once, at the first lookup within it.
 */
#ifndef OVPROF_SYMBOLS_DWARF_DEBUG_INFO_H
#define OVPROF_SYMBOLS_DWARF_DEBUG_INFO_H

#include "symbols/elf/finder.h"

struct debug_info;

/*
 * Takes @file, even if it fails, and keeps no descriptor open. @finder and @image_path, the path of
 * the binary, locate split DWARF and the supplementary file of dwz. They must outlive the result.
 */
struct error *debug_info_open(struct elf_file *file, const char *image_path,
			      const struct finder *finder, struct debug_info **ret);
void debug_info_close(struct debug_info *info);

/* A function as one compilation unit describes it. */
struct source_function;

/*
 * Its mangled name or, if the DWARF has none, its plain name. NULL if @function is NULL or
 * nameless.
 */
const char *source_function_symbol(const struct source_function *function);

/* The pointers are valid until the debug_info is closed. */
struct source_frame {
	const struct source_function *function; /* or NULL */
	const char *file;			/* or NULL */
	uint32_t line;				/* or 0 */
};

typedef VEC(struct source_frame) source_frames;

/*
 * Replaces the contents of @ret with at least one frame. The innermost inlined function comes
 * first, and the function that contains the code comes last. An outer frame's line is the line of
 * the call.
 */
void debug_info_lookup(struct debug_info *info, uint64_t address, source_frames *ret);
/* Returns an error if lookups have met damaged or missing DWARF since the last call. */
struct error *debug_info_damage(struct debug_info *info);

struct declaration {
	const char *file; /* or NULL */
	uint32_t line;
};

struct declaration debug_info_declaration(struct debug_info *info,
					  const struct source_function *function);

typedef VEC(const struct source_function *) source_functions;

/*
 * Appends the function of every inlined call in the unit that @function is from. A unit is listed
 * only once: later calls append nothing.
 */
void debug_info_list_neighbours(struct debug_info *info, const struct source_function *function,
				source_functions *ret);

#endif
