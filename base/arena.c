// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/arena.h"

static void *arena_alloc(struct arena *arena, size_t size)
{
	size = align_up(size, sizeof(uint64_t));
	if (size > arena->left) {
		/* Blocks start small, as most arenas stay so. */
		arena->left = MAX(size, (size_t)256 << MIN(arena->blocks.len, 8));
		arena->next = xreallocarray(NULL, arena->left, 1);
		vec_push(&arena->blocks, arena->next);
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	return memcpy(arena_alloc(arena, size), data, size);
}

char *arena_strndup(struct arena *arena, const char *s, size_t len)
{
	char *copy = memcpy(arena_alloc(arena, len + 1), s, len);

	copy[len] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *s)
{
	return s ? arena_strndup(arena, s, strlen(s)) : NULL;
}

void arena_deinit(struct arena *arena)
{
	string_list_deinit(&arena->blocks);
	*arena = (struct arena){};
}

uint32_t string_pool_id(struct string_pool *pool, const char *s)
{
	if (!s)
		return 0;
	size_t len = strlen(s);
	uint32_t hash = hash_bytes(s, len, len);

	hash_index_reserve(&pool->index, pool->strings.len);
	struct hash_slot *slot =
		hash_index_probe(&pool->index, hash, at, streq(pool->strings.items[at], s));
	if (!slot->position) {
		vec_push(&pool->strings, arena_strndup(&pool->arena, s, len));
		*slot = (struct hash_slot){ hash, pool->strings.len };
	}
	return slot->position;
}

uint32_t string_pool_find(const struct string_pool *pool, const char *s)
{
	if (!s || !pool->strings.len)
		return 0;
	size_t len = strlen(s);
	uint32_t hash = hash_bytes(s, len, len);

	return hash_index_probe(&pool->index, hash, at, streq(pool->strings.items[at], s))
		->position;
}

void string_pool_deinit(struct string_pool *pool)
{
	vec_deinit(&pool->strings);
	free(pool->index.slots);
	arena_deinit(&pool->arena);
	*pool = (struct string_pool){};
}
