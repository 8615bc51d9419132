/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The stacks of a query's result, merged across segments. They form a tree whose nodes are named
 * functions, including inlined functions.
 */
#ifndef OVPROF_REPORT_QUERY_STACKS_H
#define OVPROF_REPORT_QUERY_STACKS_H

#include "report/query/profile.h"
#include "store/scan.h"

/* What tells the sites of a tree apart. */
enum site_detail {
	SITES_BY_FUNCTION,
	SITES_BY_LINE,	/* a function and a line in it; a caller's line is that of the call */
	SITES_BY_FRAME, /* a recorded frame, without the functions that are inlined there */
};

/* A function, or a place in one. Its image, symbol and line are ids in the profile's strings. */
struct site {
	struct site_key {
		uint64_t image, symbol;
		uint64_t
			unnamed; /* an enum unnamed if the tree is `for_unnamed`, and otherwise 0 */
		uint64_t line;	 /* with SITES_BY_LINE: FILE:NUMBER, or NO_VALUE */
		uint64_t address, function; /* with SITES_BY_FRAME; see site_frame() */
	} key;
	uint32_t image_row; /* if it is unnamed: a position in the recording's images */
	bool inlined_only;
	bool is_unnamed; /* it has no symbol, or one made from its address; not set for a fleet */
};

/*
 * A zeroed tree is empty. Ids work as in a segment: node N has the id STACK_FIRST + N. A node's
 * `frame` is a site.
 */
struct stack_tree {
	bool has_callers; /* some stack has a real caller, not only inlined frames */
	bool for_unnamed; /* a site is only an image and its reason for having no name */
	enum site_detail detail;
	HASH_TABLE(struct site) sites;
	HASH_TABLE(struct { struct stack_node key; }) nodes;

	/*
	 * Caches for the current segment, with 0 for not yet known: each stack's id in this tree,
	 * and each frame's position in `frame_sites` plus one.
	 */
	VEC(uint32_t) stacks, frames;
	VEC(uint32_t) frame_sites; /* for each frame a count, then its sites, outermost first */
	VEC(uint32_t) pending;
	/* For each recorded function, the ids of the names that its last frame had, or zeroes. */
	VEC(struct function_names {
		const char *name;
		uint64_t image, symbol;
	}) names;
};

void stack_tree_deinit(struct stack_tree *tree);
void stack_tree_begin_segment(struct stack_tree *tree);
/* Adds a stack of the current segment, and returns its id in the tree. */
uint32_t stack_tree_add(struct stack_tree *tree, struct profile *profile,
			const struct dictionary *dictionary, uint32_t stack);

/*
 * For back ends that store named stacks. stack_tree_site() returns a site's id, and
 * stack_tree_extend() returns the id of @stack with @site as its new innermost frame.
 */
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

/* A site from stack_tree_site() has only a name. */
static inline bool site_has_frame(const struct stack_tree *tree, const struct site *site)
{
	return tree->detail == SITES_BY_FRAME && site->key.function != NO_VALUE;
}

static inline struct frame site_frame(const struct site *site)
{
	return (struct frame){ site->key.address, site->key.function };
}

/* The id of "FILE:NUMBER" in the profile's strings, or NO_VALUE. */
uint64_t source_line_text(struct profile *profile, const struct source_frame *source);

/* Appends a site's symbol or, if it has none, its image in brackets. */
void site_label(const struct profile *profile, const struct site *site, buffer *ret);

#endif
