// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/rule_cache.h"

/* Past this the cache starts over. That is 16 MiB, and more than a compiler needs. */
#define MAX_POSITIONS 600000
#define MAX_RULES 30000

void rule_cache_deinit(struct rule_cache *cache)
{
	id_table_deinit(&cache->positions);
	vec_deinit(&cache->rules);
	free(cache->index.slots);
	arena_deinit(&cache->memory);
	*cache = (struct rule_cache){};
}

static size_t size_of(const struct unwind_rule *rule)
{
	return sizeof(*rule) + rule->nr_moves * sizeof(struct register_move);
}

static uint32_t id_of(struct rule_cache *cache, const struct unwind_rule *rule)
{
	size_t size = size_of(rule);
	uint32_t hash = hash_bytes(rule, size, 0);

	hash_index_reserve(&cache->index, cache->rules.len);
	struct hash_slot *slot =
		hash_index_probe(&cache->index, hash, at,
				 size_of(cache->rules.items[at]) == size &&
					 memcmp(cache->rules.items[at], rule, size) == 0);

	if (!slot->position) {
		vec_push(&cache->rules, arena_copy(&cache->memory, rule, size));
		*slot = (struct hash_slot){ hash, cache->rules.len };
	}
	return slot->position;
}

const struct unwind_rule *rule_cache_add(struct rule_cache *cache, uint64_t position,
					 bool is_caller, const struct unwind_rule *rule)
{
	if (cache->positions.len == MAX_POSITIONS || cache->rules.len == MAX_RULES)
		rule_cache_deinit(cache);
	uint32_t id = id_of(cache, rule);

	id_table_reserve(&cache->positions, 1);
	*id_table_get(&cache->positions, position, id_hash(position, is_caller)) = id;
	return cache->rules.items[id - 1];
}
