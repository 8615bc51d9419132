/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unwind rules that have been computed for one image. Its size is bounded. */
#ifndef OVPROF_SYMBOLS_UNWIND_RULE_CACHE_H
#define OVPROF_SYMBOLS_UNWIND_RULE_CACHE_H

#include "base/arena.h"
#include "symbols/unwind_rule.h"

/* A zeroed one is empty. */
struct rule_cache {
	HASH_TABLE(struct {
		uint64_t key; /* twice the position, plus one for a caller */
		const struct unwind_rule *rule;
	}) rules;
	struct arena memory;
};

void rule_cache_deinit(struct rule_cache *cache);

/* @position is an offset or an address. Returns NULL if there is no rule for it yet. */
static inline const struct unwind_rule *rule_cache_find(const struct rule_cache *cache,
							uint64_t position, bool is_caller)
{
	const typeof(*cache->rules.items) *known =
		hash_find(&cache->rules, 2 * position + is_caller);

	return known ? known->rule : NULL;
}

/* Returns the cache's copy of @rule, which is valid until the next one is added. */
const struct unwind_rule *rule_cache_add(struct rule_cache *cache, uint64_t position,
					 bool is_caller, const struct unwind_rule *rule);

#endif
