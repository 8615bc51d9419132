// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit_map.h"

#include "base/limits.h"
#include "base/parse.h"
#include "base/text/split.h"

#define BLOCK_SHIFT 10
#define MAX_FUNCTION_SIZE (64 * MIB)
#define MAX_MEMORY (384 * MIB)
/* About what these take, with their arrays' room to grow. */
#define ENTRY_COST 96
#define LINK_COST 64
/* Bounds the cost of a sample where one block is rewritten endlessly. */
#define MAX_LINKS_SEARCHED 1024

void jit_map_deinit(struct jit_map *map)
{
	*map->all_memory -= map->own_memory;
	vec_deinit(&map->entries);
	vec_deinit(&map->links);
	hash_deinit(&map->blocks);
	arena_deinit(&map->memory);
}

static bool parse_line(char *line, struct symbol *ret)
{
	char *start = strsep(&line, " \t");

	line = line ? text_trim(line) : NULL;
	char *size = strsep(&line, " \t");

	if (!line || !parse_hex(start, &ret->start) || !parse_hex(size, &ret->size))
		return false;
	ret->name = text_trim(line);
	return ret->size && ret->size <= MAX_FUNCTION_SIZE &&
	       in_bounds(ret->start, ret->size, UINT64_MAX);
}

static void add_entry(struct jit_map *map, struct symbol symbol, int64_t not_before,
		      int64_t not_after)
{
	uint64_t first = symbol.start >> BLOCK_SHIFT,
		 last = (symbol.start + symbol.size - 1) >> BLOCK_SHIFT;
	uint64_t cost = ENTRY_COST + strlen(symbol.name) + LINK_COST * (last - first + 1);

	map->overflowed |= *map->all_memory + cost > MAX_MEMORY;
	if (map->overflowed)
		return;
	map->own_memory += cost;
	*map->all_memory += cost;
	for (uint64_t at = first; at <= last; at++) {
		struct jit_block *block = hash_get(&map->blocks, at);

		vec_push(&map->links, { map->entries.len, block->newest });
		block->newest = map->links.len;
	}
	symbol.name = arena_strdup(&map->memory, symbol.name);
	vec_push(&map->entries,
		 { arena_copy(&map->memory, &symbol, sizeof(symbol)), not_before, not_after });
}

size_t jit_map_add(struct jit_map *map, struct cursor text, int64_t not_before, int64_t not_after)
{
	char line[MAX_NAME + 1];

	while (cursor_left(&text)) {
		const uint8_t *start = text.data + text.at,
			      *end = memchr(start, '\n', cursor_left(&text));

		if (!end)
			break;
		size_t len = MIN((size_t)(end - start), MAX_NAME);
		struct symbol symbol = {};

		memcpy(line, start, len);
		line[len] = '\0';
		if (len && parse_line(text_trim(line), &symbol))
			add_entry(map, symbol, not_before, not_after);
		cursor_bytes(&text, end - start + 1);
	}
	return text.at;
}

const struct symbol *jit_map_find(const struct jit_map *map, uint64_t address, int64_t time,
				  bool *ambiguous_ret)
{
	const struct jit_block *block = hash_find(&map->blocks, address >> BLOCK_SHIFT);
	const struct symbol *found = NULL;
	size_t searched = 0;

	*ambiguous_ret = true;
	if (map->overflowed)
		return NULL;
	/* Newest first: all that may have been there by then, down to one that surely was. */
	for (uint32_t at = block ? block->newest : 0; at; at = map->links.items[at - 1].older) {
		const struct jit_entry *entry = &map->entries.items[map->links.items[at - 1].entry];

		if (++searched > MAX_LINKS_SEARCHED)
			return NULL;
		if (address - entry->symbol->start >= entry->symbol->size ||
		    entry->not_before > time)
			continue;
		if (found && !streq(found->name, entry->symbol->name))
			return NULL;
		found = entry->symbol;
		if (entry->not_after <= time)
			break;
	}
	*ambiguous_ret = false;
	return found;
}
