// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit/map.h"

#include "base/limits.h"
#include "base/parse.h"
#include "base/text/split.h"

#define BLOCK_SHIFT 10
#define MAX_FUNCTION_SIZE (64 * MIB)
#define MAX_MEMORY (384 * MIB)
/* About what these take, with their arrays' room to grow. */
#define ENTRY_COST 104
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
	return true;
}

static bool take_memory(struct jit_map *map, uint64_t cost, uint64_t limit)
{
	if (*map->all_memory + cost > limit)
		return false;
	map->own_memory += cost;
	*map->all_memory += cost;
	return true;
}

const struct jit_code *jit_map_insert(struct jit_map *map, struct jit_code code, int64_t not_before,
				      int64_t not_after)
{
	struct symbol *symbol = &code.symbol;

	if (!symbol->size || symbol->size > MAX_FUNCTION_SIZE ||
	    !in_bounds(symbol->start, symbol->size, UINT64_MAX) || map->overflowed)
		return NULL;
	uint64_t first = symbol->start >> BLOCK_SHIFT,
		 last = (symbol->start + symbol->size - 1) >> BLOCK_SHIFT;
	size_t len = strnlen(symbol->name ?: "", MAX_NAME);

	map->overflowed =
		!take_memory(map, ENTRY_COST + len + LINK_COST * (last - first + 1), MAX_MEMORY);
	if (map->overflowed)
		return NULL;
	for (uint64_t at = first; at <= last; at++) {
		struct jit_block *block = hash_get(&map->blocks, at);

		vec_push(&map->links, { map->entries.len, block->newest });
		block->newest = map->links.len;
	}
	symbol->name = symbol->name ? arena_strndup(&map->memory, symbol->name, len) : NULL;
	return vec_push(&map->entries,
			{ arena_copy(&map->memory, &code, sizeof(code)), not_before, not_after })
		->code;
}

const struct jit_body *jit_map_keep_body(struct jit_map *map, struct jit_body body)
{
	struct cursor *parts[] = { &body.bytes, &body.lines, &body.eh_frame };
	uint64_t cost = sizeof(body) + body.bytes.size + body.lines.size + body.eh_frame.size;

	if (!take_memory(map, cost, MAX_MEMORY / 2))
		return NULL;
	array_for_each(part, parts) {
		size_t size = (*part)->size;

		**part = cursor_over(size ? arena_copy(&map->memory, (*part)->data, size) : NULL,
				     size);
		body.hash = hash_bytes((*part)->data, size, body.hash ^ (uintptr_t)(*part)->data);
	}
	return arena_copy(&map->memory, &body, sizeof(body));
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
		struct jit_code code = {};

		memcpy(line, start, len);
		line[len] = '\0';
		if (len && parse_line(text_trim(line), &code.symbol))
			jit_map_insert(map, code, not_before, not_after);
		cursor_bytes(&text, end - start + 1);
	}
	return text.at;
}

const struct jit_entry *jit_search_next(struct jit_search *search)
{
	const struct jit_map *map = search->map;

	if (!search->searched) {
		const struct jit_block *block =
			hash_find(&map->blocks, search->address >> BLOCK_SHIFT);

		search->next = block ? block->newest : 0;
	}
	while (search->next && search->searched++ < MAX_LINKS_SEARCHED) {
		const struct jit_link *link = &map->links.items[search->next - 1];
		const struct jit_entry *entry = &map->entries.items[link->entry];

		search->next = link->older;
		if (search->address - entry->code->symbol.start < entry->code->symbol.size)
			return entry;
	}
	search->gave_up = search->next;
	return NULL;
}

const struct jit_code *jit_map_find(const struct jit_map *map, uint64_t address, int64_t time,
				    bool *ambiguous_ret)
{
	struct jit_search search = { map, .address = address };
	const struct jit_code *found = NULL;

	*ambiguous_ret = true;
	if (map->overflowed)
		return NULL;
	/* All that may have been there by then, down to one that surely was. */
	for (const struct jit_entry *entry; (entry = jit_search_next(&search));) {
		if (entry->not_before > time)
			continue;
		if (found && !streq(found->symbol.name, entry->code->symbol.name))
			return NULL;
		found = entry->code;
		if (entry->not_after <= time)
			break;
	}
	*ambiguous_ret = search.gave_up;
	return search.gave_up ? NULL : found;
}
