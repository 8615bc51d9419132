/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Maps an address to its source line and to the functions inlined there. Each compilation unit is
 * read once, at the first lookup within it.
 */
#ifndef OVPROF_SYMBOLS_DWARF_DEBUG_INFO_H
#define OVPROF_SYMBOLS_DWARF_DEBUG_INFO_H

#include "symbols/elf/finder.h"

struct debug_info;

/* Takes @file, even if it fails. @finder finds the supplementary file that dwz leaves. */
struct error *debug_info_open(struct elf_file *file, const struct finder *finder,
			      struct debug_info **ret);
void debug_info_close(struct debug_info *info);

/* The strings are valid until the debug_info is closed. */
struct source_frame {
	const char *function; /* demangled, or NULL */
	const char *file;     /* or NULL */
	uint32_t line;	      /* or 0 */
};

typedef VEC(struct source_frame) source_frames;

/*
 * Replaces the contents of @ret with at least one frame. The innermost inlined function comes
 * first, and the function that contains the code comes last. An outer frame's line is the line of
 * the call.
 */
void debug_info_lookup(struct debug_info *info, uint64_t address, source_frames *ret);
/* Returns an error if lookups have met damaged DWARF since the last call. */
struct error *debug_info_damage(struct debug_info *info);

#endif
