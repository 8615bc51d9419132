/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Folds one event's call tree into a few rows. A row stands for a chain of calls with no branch.
 * Start-up frames are left out, and the cold branches of a node are summed.
 */
#ifndef OVPROF_REPORT_ANALYSIS_OUTLINE_H
#define OVPROF_REPORT_ANALYSIS_OUTLINE_H

#include "report/analysis/call_tree.h"

struct outline_row {
	/*
	 * The nodes at the two ends of its chain. The row's amounts are those of `last`. Both are 0
	 * in a row that sums cold branches.
	 */
	uint32_t first, last;
	uint32_t above; /* the last node of the row that it hangs from */
	size_t indent;	/* the number of forks above it; an only child is not indented */
	bool is_branch, is_last_branch;
	/* The branches of `last` that have no row, or else those that this row sums. */
	size_t cold_branches;
	uint64_t cold_weight;
};

struct outline {
	VEC(struct outline_row) rows; /* depth first */
	double threshold;	      /* the percentage of the event below which a branch is cold */
	bool is_folded;		      /* some node has no row of its own */
};

/*
 * Chooses the lowest threshold that gives at most @limit rows, but none below @threshold. With no
 * limit (SIZE_MAX) and a @threshold of 0, every node has a row. The caller frees the rows.
 */
void outline_build(struct profile *profile, const struct call_tree *tree, uint32_t root,
		   size_t limit, double threshold, struct outline *ret);

struct listed_node {
	const struct tree_node *node;
	size_t depth;	/* 0 at the top */
	int64_t parent; /* its position in the list, or UNKNOWN */
};

typedef VEC(struct listed_node) node_list;

/*
 * For programs to read: the nodes of every event, depth first, with nothing folded. Of each event's
 * nodes, it lists the heaviest @limit that reach @threshold.
 */
void outline_list_nodes(const struct call_tree *tree, size_t limit, double threshold,
			node_list *ret);

#endif
