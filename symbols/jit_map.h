/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The names that a JIT appends to its perf-PID.map. A JIT uses addresses again and the file has no
 * times, so each entry is dated by the two looks at the file between which it appeared.
 */
#ifndef OVPROF_SYMBOLS_JIT_MAP_H
#define OVPROF_SYMBOLS_JIT_MAP_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "symbols/symtab.h"

struct jit_entry {
	const struct symbol *symbol;
	int64_t not_before, not_after;
};

struct jit_link {
	uint32_t entry;
	uint32_t older; /* the next link of the same block, plus one */
};

struct jit_block {
	uint64_t key;
	uint32_t newest; /* link, plus one */
};

/* It starts zeroed, but for `all_memory`. Its symbols never move. */
struct jit_map {
	/* Of all the maps that share a limit: a user can have any number. */
	_Atomic uint64_t *all_memory;
	uint64_t own_memory;
	VEC(struct jit_entry) entries;
	VEC(struct jit_link) links;
	HASH_TABLE(struct jit_block) blocks;
	struct arena memory;
	bool overflowed; /* entries were left out, so no name can be trusted from then on */
};

void jit_map_deinit(struct jit_map *map);
/* Adds the whole lines of @text, which were written between two times. Returns the bytes used. */
size_t jit_map_add(struct jit_map *map, struct cursor text, int64_t not_before, int64_t not_after);
/* NULL if there was nothing at @address at @time, or if that is ambiguous. */
const struct symbol *jit_map_find(const struct jit_map *map, uint64_t address, int64_t time,
				  bool *ambiguous_ret);

#endif
