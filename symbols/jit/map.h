/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which generated function was at each address, and when. A JIT uses addresses again, so each entry
 * is dated. A perf-PID.map has no times, so its entries are dated by the two reads of the file
 * between which they appeared.
 */
#ifndef OVPROF_SYMBOLS_JIT_MAP_H
#define OVPROF_SYMBOLS_JIT_MAP_H

#include <stdatomic.h>

#include "symbols/jit/code.h"

struct jit_entry {
	const struct jit_code *code; /* if it has no name, code has moved away from its range */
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

/* It starts zeroed, but for `all_memory`. Its functions never move. */
struct jit_map {
	/* Of all the maps that share a limit: a user can have any number. */
	_Atomic uint64_t *all_memory;
	uint64_t own_memory;
	VEC(struct jit_entry) entries;
	VEC(struct jit_link) links;
	HASH_TABLE(struct jit_block) blocks;
	struct arena memory;
	bool overflowed; /* entries were left out from then on */
};

void jit_map_deinit(struct jit_map *map);
/* Adds a copy of @code and its name, and returns it. Returns NULL if it is invalid or too much. */
const struct jit_code *jit_map_insert(struct jit_map *map, struct jit_code code, int64_t not_before,
				      int64_t not_after);
/* Returns a copy of @body that the map owns, or NULL if the memory is needed for names. */
const struct jit_body *jit_map_keep_body(struct jit_map *map, struct jit_body body);
/*
 * Adds the whole lines of @text, from a perf-PID.map, which were written between two times. Returns
 * the bytes used.
 */
size_t jit_map_add(struct jit_map *map, struct cursor text, int64_t not_before, int64_t not_after);

/* Visits the entries that hold an address, the newest first. Set the first two members. */
struct jit_search {
	const struct jit_map *map;
	uint64_t address;
	uint32_t next, searched;
	bool gave_up; /* there were too many */
};

/* Returns NULL at the end. */
const struct jit_entry *jit_search_next(struct jit_search *search);

/* NULL if there was nothing at @address at @time, or if that is ambiguous. */
const struct jit_code *jit_map_find(const struct jit_map *map, uint64_t address, int64_t time,
				    bool *ambiguous_ret);

#endif
