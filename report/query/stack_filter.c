// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/stack_filter.h"

#define IS_TRUNCATED (FUNCTION_EXCLUDED << 1)

void stack_filter_deinit(struct stack_filter *filter)
{
	stack_tree_deinit(&filter->tree);
	vec_deinit(&filter->sites);
	vec_deinit(&filter->stacks);
}

static void catch_up(struct stack_filter *filter, struct profile *profile)
{
	const struct stack_tree *tree = &filter->tree;

	while (filter->sites.len < tree->sites.len)
		vec_push(&filter->sites,
			 filter_match_function(&profile->filter, &profile->strings,
					       tree->sites.items[filter->sites.len].key.symbol));
	while (filter->stacks.len < STACK_FIRST)
		vec_push(&filter->stacks, filter->stacks.len == STACK_WHOLE ? 0 : IS_TRUNCATED);
	/* A node comes after its parent. */
	while (filter->stacks.len < STACK_FIRST + tree->nodes.len) {
		const struct stack_node *node = stack_tree_node(tree, filter->stacks.len);

		vec_push(&filter->stacks,
			 filter->stacks.items[node->parent] | filter->sites.items[node->frame]);
	}
}

enum stack_verdict stack_filter_test(struct stack_filter *filter, struct profile *profile,
				     uint32_t stack)
{
	if (stack >= filter->stacks.len)
		catch_up(filter, profile);
	uint8_t found = filter->stacks.items[stack];

	if (found & FUNCTION_EXCLUDED)
		return STACK_FAILS;
	if ((found & FUNCTION_WANTED) || !(profile->filter.required & BIT(FIELD_STACK)))
		return STACK_PASSES;
	return found & IS_TRUNCATED ? STACK_IS_TOO_SHORT : STACK_FAILS;
}
