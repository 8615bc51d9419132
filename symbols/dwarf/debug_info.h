/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From an address to its source line and the functions inlined there. A compilation unit is walked
 * once, when the first address within it is asked for.
 */
#ifndef OVPROF_SYMBOLS_DWARF_DEBUG_INFO_H
#define OVPROF_SYMBOLS_DWARF_DEBUG_INFO_H

#include "symbols/elf/finder.h"

struct debug_info;

/* Takes @file, even if it fails. @finder finds the supplementary file that dwz leaves. */
struct error *debug_info_open(struct elf_file *file, const struct finder *finder,
			      struct debug_info **ret);
void debug_info_close(struct debug_info *info);

/* The strings last as long as the debug_info does. */
struct source_frame {
	const char *function; /* demangled, or NULL */
	const char *file;     /* or NULL */
	uint32_t line;	      /* or 0 */
};

typedef VEC(struct source_frame) source_frames;

/*
 * Replaces the contents of @ret with at least one frame: the innermost inlined function first, and
 * last the function that holds the code. The line of an outer one is that of the call.
 */
void debug_info_lookup(struct debug_info *info, uint64_t address, source_frames *ret);
/* Says, once, that lookups met damaged DWARF. Otherwise returns NULL. */
struct error *debug_info_damage(struct debug_info *info);

#endif
