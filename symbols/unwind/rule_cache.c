// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/rule_cache.h"

/* Past this the cache starts over. That is about 20 MiB, and more than a compiler needs. */
#define MAX_RULES 250000

void rule_cache_deinit(struct rule_cache *cache)
{
	hash_deinit(&cache->rules);
	arena_deinit(&cache->memory);
}

const struct unwind_rule *rule_cache_add(struct rule_cache *cache, uint64_t position,
					 bool is_caller, const struct unwind_rule *rule)
{
	if (cache->rules.len == MAX_RULES)
		rule_cache_deinit(cache);
	return hash_get(&cache->rules, 2 * position + is_caller)->rule =
		       arena_copy(&cache->memory, rule,
				  sizeof(*rule) + rule->nr_moves * sizeof(struct register_move));
}
