/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The paths of calls, from the outermost functions inwards or from the sampled functions outwards.
 * A function that calls itself directly is one node.
 */
#ifndef OVPROF_REPORT_ANALYSIS_CALL_TREE_H
#define OVPROF_REPORT_ANALYSIS_CALL_TREE_H

#include "report/query/query.h"

struct tree_options {
	bool callers; /* a node's children are its callers */
	uint64_t by;  /* FIELD_LINE makes nodes of lines; a field of the context makes groups */
};

enum node_kind {
	NODE_EVENT, /* a root */
	NODE_GROUP, /* below a root, if the tree is by fields such as the thread */
	NODE_FUNCTION,
	NODE_CUT, /* the callers that truncated stacks lack */
};

extern const char *const node_kind_names[NODE_CUT + 1];

struct tree_amount {
	uint64_t samples, weight;
};

/* Nodes refer to each other by their positions in the tree's `nodes`. Position 0 means none. */
struct tree_node {
	struct {
		uint32_t parent;
		uint32_t kind; /* an enum node_kind */
		uint32_t id;   /* a position in the result's events or sites, or in `groups` */
	} key;
	uint32_t event, group;
	uint32_t first_child, next_sibling; /* the heaviest first */
	bool is_recursive;
	/* In a tree of callers, `self` is the part that fell in the path's first function itself.
	 */
	struct tree_amount self, total;
};

struct call_tree {
	struct tree_options options;
	struct result result;
	HASH_TABLE(struct { struct facts key; }) groups;
	HASH_TABLE(struct tree_node) nodes; /* a node comes after its parent */
	VEC(uint32_t) roots;		    /* one for each event that has samples */
};

/*
 * If the filter names symbols, then its symbol: and image: terms select no samples. They select the
 * functions at which the paths start, wherever those are on a stack.
 */
struct error *call_tree_build(struct profile *profile, struct tree_options options,
			      struct call_tree *ret);
void call_tree_deinit(struct call_tree *tree);

/* The site of a NODE_FUNCTION, or NULL. */
const struct site *call_tree_site(const struct call_tree *tree, const struct tree_node *node);
/* The node's event, the fields of its group and, if it has a site, its image, symbol and line. */
struct facts call_tree_facts(const struct call_tree *tree, const struct tree_node *node);
/*
 * The node after @node in depth-first order, or 0 at the end of its event. @descend says whether to
 * visit its children. Adjusts *@depth.
 */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend, size_t *depth);

#endif
