/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the source lines in a jitdump's JIT_CODE_DEBUG_INFO records, and allows for V8's faults.
 */
#ifndef OVPROF_SYMBOLS_JIT_DUMP_LINES_H
#define OVPROF_SYMBOLS_JIT_DUMP_LINES_H

#include "symbols/jit/code.h"

/* What one file's records have shown so far. It starts zeroed, but for `is_v8`. */
struct dump_lines {
	bool is_v8;
	/* The scripts whose names V8 garbled. */
	HASH_TABLE(struct {
		uint64_t key; /* the length of the name */
		uint64_t hash;
		bool are_several;
	}) garbled;
};

void dump_lines_deinit(struct dump_lines *state);
/*
 * Sets @ret to the lines in @record, as from jit_line_put(). It stays empty unless the record is
 * whole and describes @function.
 */
void dump_lines_convert(struct dump_lines *state, struct cursor record,
			const struct symbol *function, buffer *ret);

#endif
