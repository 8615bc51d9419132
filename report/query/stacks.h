/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stacks by name, across segments: a tree whose nodes are functions, inlined ones included. */
#ifndef OVPROF_REPORT_QUERY_STACKS_H
#define OVPROF_REPORT_QUERY_STACKS_H

#include "report/query/profile.h"
#include "store/scan.h"

/* A function, as texts of the profile. */
struct site {
	struct site_key {
		uint64_t image, symbol;
	} key;
	bool inlined_only;
};

/*
 * A zeroed one is empty. Ids are as in a segment: node N has STACK_FIRST + N, and `frame` is a
 * site.
 */
struct stack_tree {
	bool has_callers; /* other than the functions that inlined code is within */
	HASH_TABLE(struct site) sites;
	HASH_TABLE(struct { struct stack_node key; }) nodes;

	/*
	 * For the segment in hand, each plus one: its stacks' ids here, and its frames' first site.
	 */
	VEC(uint32_t) stacks, frames;
	VEC(uint32_t) frame_sites; /* for each frame a count, then its sites, outermost first */
	VEC(uint32_t) pending;
};

void stack_tree_deinit(struct stack_tree *tree);
void stack_tree_begin_segment(struct stack_tree *tree);
/* The id here of a stack of the segment. */
uint32_t stack_tree_add(struct stack_tree *tree, struct profile *profile,
			const struct dictionary *dictionary, uint32_t stack);

/* For stacks that come with their names: the id of a site, and of @stack with that called last. */
uint32_t stack_tree_site(struct stack_tree *tree, uint64_t image, uint64_t symbol, bool inlined);

static inline uint32_t stack_tree_extend(struct stack_tree *tree, uint32_t stack, uint32_t site)
{
	return STACK_FIRST + hash_intern(&tree->nodes, { stack, site });
}

static inline const struct stack_node *stack_tree_node(const struct stack_tree *tree,
						       uint32_t stack)
{
	return &tree->nodes.items[stack - STACK_FIRST].key;
}

/* Appends a site's symbol or, if it has none, its image in brackets. */
void site_label(const struct profile *profile, const struct site *site, buffer *ret);

#endif
