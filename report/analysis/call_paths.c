// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/call_paths.h"

/* Of its shares on both sides together. */
#define SMALLEST_PATH 0.0005

static uint32_t caller_of(const struct stack_tree *tree, uint32_t stack)
{
	return stack < STACK_FIRST ? STACK_WHOLE : stack_tree_node(tree, stack)->parent;
}

static void move_stacks(const struct path_side *side, struct stack_tree *common)
{
	_cleanup_vec_ VEC(uint32_t) moved = {};

	for (uint32_t stack = 0; stack < STACK_FIRST; stack++)
		vec_push(&moved, stack);
	vec_for_each(node, &side->result->stacks.nodes) {
		uint32_t stack = stack_tree_extend(common, moved.items[node->key.parent],
						   side->sites.items[node->key.frame]);

		vec_push(&moved, stack);
	}
	vec_for_each(row, &side->result->rows)
		row->stack = moved.items[row->stack];
}

/* Adds each stack's share of its event, without its callees. */
static void add_shares(const struct result *result, double *shares)
{
	vec_for_each(row, &result->rows)
		shares[row->stack] += (double)row->weight /
				      (double)MAX(result->events.items[row->event].weight, 1);
}

/* The rows stay in the order of their events. */
static void sum_paths(struct result *result, const struct stack_tree *common, const double *shares)
{
	HASH_TABLE(struct { struct facts key; }) groups = {};
	HASH_TABLE(struct path {
		struct {
			uint32_t group, event, stack;
		} key;
		uint64_t samples, weight;
		double squares;
	}) paths = {};

	vec_for_each(row, &result->rows) {
		uint32_t group = hash_intern(&groups, row->facts), stack = row->stack;

		while (stack != STACK_WHOLE && shares[stack] < SMALLEST_PATH)
			stack = caller_of(common, stack);
		for (bool is_done = false; !is_done; stack = caller_of(common, stack)) {
			struct path *path = hash_get(&paths, { group, row->event, stack });

			path->samples += row->samples;
			path->weight += row->weight;
			path->squares += row->squares;
			is_done = stack == STACK_WHOLE;
		}
	}
	result->rows.len = 0;
	vec_for_each(path, &paths)
		vec_push(&result->rows,
			 { groups.items[path->key.group].key, path->key.event, path->key.stack,
			   path->samples, path->weight, .squares = path->squares });
	hash_deinit(&groups);
	hash_deinit(&paths);
}

double call_paths_build(const struct path_side sides[2], struct stack_tree *common)
{
	for (int i = 0; i < 2; i++)
		move_stacks(&sides[i], common);
	size_t count = STACK_FIRST + common->nodes.len;
	_cleanup_free_ double *shares = xcalloc(count, sizeof(*shares));
	double kept = 0;

	for (int i = 0; i < 2; i++)
		add_shares(sides[i].result, shares);
	for (size_t stack = count; stack-- > STACK_WHOLE + 1;) {
		shares[caller_of(common, stack)] += shares[stack];
		kept += shares[stack] < SMALLEST_PATH ? 0 : shares[stack];
	}
	for (int i = 0; i < 2; i++)
		sum_paths(sides[i].result, common, shares);
	return 1 + kept / MAX(shares[STACK_WHOLE], SMALLEST_PATH);
}
