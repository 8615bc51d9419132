/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unwind rules that have been computed for one image. Its size is bounded. */
#ifndef OVPROF_SYMBOLS_UNWIND_RULE_CACHE_H
#define OVPROF_SYMBOLS_UNWIND_RULE_CACHE_H

#include "base/arena.h"
#include "base/id_table.h"
#include "symbols/unwind_rule.h"

/* A zeroed one is empty. */
struct rule_cache {
	struct id_table positions; /* an id is a position in `rules`, plus one */
	/* A few hundred serve a whole program, so they stay in the CPU's cache. */
	VEC(const struct unwind_rule *) rules;
	struct hash_index index; /* of `rules`, by their contents */
	struct arena memory;
};

void rule_cache_deinit(struct rule_cache *cache);

/* @position is an offset or an address. Returns NULL if there is no rule for it yet. */
static inline const struct unwind_rule *rule_cache_find(const struct rule_cache *cache,
							uint64_t position, bool is_caller)
{
	uint32_t id = cache->rules.len ? id_table_slot(&cache->positions, position,
						       id_hash(position, is_caller))
						 ->id :
					 0;

	return id ? cache->rules.items[id - 1] : NULL;
}

/* Returns the cache's copy of @rule, which is valid until the next one is added. */
const struct unwind_rule *rule_cache_add(struct rule_cache *cache, uint64_t position,
					 bool is_caller, const struct unwind_rule *rule);

#endif
