/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An arena allocates memory that never moves and is freed all at once. A string pool uses an arena
 * to store each distinct string once.
 */
#ifndef OVPROF_BASE_ARENA_H
#define OVPROF_BASE_ARENA_H

#include "base/hash_table.h"

/* A zeroed struct is empty. */
struct arena {
	string_list blocks;
	char *next;
	size_t left;
};

void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strndup(struct arena *arena, const char *s, size_t len);
/* NULL copies as NULL. */
char *arena_strdup(struct arena *arena, const char *s);
void arena_deinit(struct arena *arena);

/* Equal strings get the same id, and id 0 stands for NULL. A zeroed pool is empty. */
struct string_pool {
	VEC(const char *) strings;
	struct hash_index index;
	struct arena arena;
};

uint32_t string_pool_id(struct string_pool *pool, const char *s);
/* Returns 0 if @s is not in the pool. */
uint32_t string_pool_find(const struct string_pool *pool, const char *s);
void string_pool_deinit(struct string_pool *pool);

static inline const char *string_pool_get(const struct string_pool *pool, uint32_t id)
{
	return id ? pool->strings.items[id - 1] : NULL;
}

static inline const char *string_pool_intern(struct string_pool *pool, const char *s)
{
	return string_pool_get(pool, string_pool_id(pool, s));
}

#endif
