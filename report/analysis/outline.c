// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/outline.h"

#include "report/analysis/frame_roles.h"

/* Each threshold that is tried is this much of the previous one. */
#define THRESHOLD_STEP 0.93
/* The lowest threshold is the tree's weight divided by this many for each row allowed. */
#define PARTS_PER_ROW 8

typedef VEC(struct outline_row) outline_rows;

struct folder {
	struct profile *profile;
	const struct call_tree *tree;
	const struct tree_node *nodes;
	site_flags is_startup;
	double least;	      /* the weight that a branch needs, or 0 to fold nothing */
	VEC(uint32_t) inside; /* nodes whose children are still to be listed */
	outline_rows branches, pending;
};

static bool is_hot(const struct folder *f, uint64_t weight)
{
	return (double)weight >= f->least;
}

static bool is_function(const struct folder *f, uint32_t id)
{
	return f->nodes[id].key.kind == NODE_FUNCTION;
}

/* Whether the user asked about the function, with symbol: or stack:. */
static bool is_asked_for(const struct folder *f, uint32_t id)
{
	struct profile *p = f->profile;

	if ((p->filter.required & BIT(FIELD_SYMBOL)) && !is_function(f, f->nodes[id].key.parent))
		return true;
	return filter_match_function(&p->filter, &p->strings,
				     call_tree_site(f->tree, &f->nodes[id])->key.symbol);
}

static bool is_sampled_function(const struct folder *f, uint32_t id)
{
	return f->tree->options.callers && !is_function(f, f->nodes[id].key.parent);
}

static bool can_start(const struct folder *f, uint32_t id)
{
	return !id || !is_function(f, id) || f->is_startup.items[f->nodes[id].key.id];
}

/* A start-up frame is left out where it has no ordinary caller. */
static bool is_left_out(const struct folder *f, uint32_t id)
{
	const struct tree_node *node = &f->nodes[id];

	if (!f->least || !is_function(f, id) || !can_start(f, id) || is_asked_for(f, id))
		return false;
	if (f->tree->options.callers)
		return can_start(f, node->first_child) && !is_sampled_function(f, id);
	return can_start(f, node->key.parent) && !is_hot(f, node->self.weight);
}

/*
 * Lists the hot branches of @parent in `branches`, looking through start-up frames. Returns a row
 * that sums the others.
 */
static struct outline_row list_branches(struct folder *f, uint32_t parent)
{
	struct outline_row cold = {};

	f->branches.len = 0;
	for (vec_push(&f->inside, parent); f->inside.len;) {
		uint32_t id = f->nodes[f->inside.items[--f->inside.len]].first_child;

		for (; id; id = f->nodes[id].next_sibling) {
			if (is_left_out(f, id)) {
				vec_push(&f->inside, id);
			} else if (is_hot(f, f->nodes[id].total.weight)) {
				vec_push(&f->branches, { .first = id, .last = id });
			} else {
				cold.cold_branches++;
				cold.cold_weight += f->nodes[id].total.weight;
			}
		}
	}
	return cold;
}

/* A chain ends where it forks or enters a library, or once it has lost a hot amount. */
static uint32_t end_of_chain(const struct folder *f, uint32_t first)
{
	const struct tree_node *nodes = f->nodes;
	uint32_t last = first;

	for (uint32_t next; (next = nodes[last].first_child); last = next) {
		if (!is_function(f, last) || !is_function(f, next) ||
		    is_sampled_function(f, last) || !is_hot(f, nodes[next].total.weight) ||
		    is_hot(f, nodes[first].total.weight - nodes[next].total.weight) ||
		    is_asked_for(f, last) || is_left_out(f, next) ||
		    sites_cross_library(f->profile, call_tree_site(f->tree, &nodes[last]),
					call_tree_site(f->tree, &nodes[next])))
			break;
	}
	return last;
}

static int compare_branches(const void *a, const void *b, void *data)
{
	const struct outline_row *x = a, *y = b;
	const struct tree_node *nodes = data;

	return COMPARE(nodes[y->last].total.weight, nodes[x->last].total.weight) ?:
		       COMPARE(x->indent, y->indent);
}

/* Queues the rows that hang from @row. */
static void queue_branches(struct folder *f, struct outline_row *row)
{
	struct outline_row cold = list_branches(f, row->last);
	outline_rows *branches = &f->branches;

	if (!branches->len) {
		row->cold_branches = cold.cold_branches;
		row->cold_weight = cold.cold_weight;
		return;
	}
	vec_for_each(branch, branches) {
		branch->last = end_of_chain(f, branch->first);
		branch->indent = branch - branches->items; /* keeps the sort stable */
	}
	qsort_r(branches->items, branches->len, sizeof(*branches->items), compare_branches,
		(void *)f->nodes);
	if (cold.cold_branches && is_hot(f, cold.cold_weight))
		vec_push(branches, cold);
	for (size_t i = branches->len; i--;) {
		struct outline_row *branch = vec_push(&f->pending, branches->items[i]);

		branch->above = row->last;
		branch->is_branch = branches->len > 1;
		branch->is_last_branch = i + 1 == branches->len;
		branch->indent = row->indent + row->is_branch;
	}
}

/* Stops at @limit rows, and returns whether that was all. */
static bool fold(struct folder *f, uint32_t root, size_t limit, struct outline *ret)
{
	struct outline_row top = { .last = root };

	ret->rows.len = f->pending.len = 0;
	queue_branches(f, &top);
	if (top.cold_branches)
		vec_push(&f->pending,
			 { .cold_branches = top.cold_branches, .cold_weight = top.cold_weight });
	while (f->pending.len && ret->rows.len < limit) {
		struct outline_row *row = vec_push(&ret->rows, f->pending.items[--f->pending.len]);

		if (row->last)
			queue_branches(f, row);
	}
	return !f->pending.len;
}

static double choose_least(struct folder *f, uint32_t root, size_t limit, double floor,
			   struct outline *scratch)
{
	double whole = (double)f->nodes[root].total.weight, best = whole;

	floor = MAX(floor, whole / (PARTS_PER_ROW * (double)limit));
	/* A lower threshold can give fewer rows, as chains grow longer, so all are tried. */
	for (f->least = whole; f->least > floor;) {
		f->least = MAX(f->least * THRESHOLD_STEP, floor);
		best = fold(f, root, limit, scratch) ? f->least : best;
	}
	return MAX(best, floor);
}

void outline_build(struct profile *profile, const struct call_tree *tree, uint32_t root,
		   size_t limit, double threshold, struct outline *ret)
{
	struct folder f = { .profile = profile, .tree = tree, .nodes = tree->nodes.items };
	double all = (double)tree->result.events.items[f.nodes[root].event].weight;
	size_t nodes = 0, named = 0;

	find_startup_sites(profile, &tree->result.stacks, &f.is_startup);
	f.least = all * threshold / 100;
	if (limit != SIZE_MAX)
		f.least = choose_least(&f, root, limit, f.least, ret);
	fold(&f, root, limit, ret);
	ret->threshold = all ? 100 * f.least / all : 0;
	vec_for_each(node, &tree->nodes)
		nodes += node->key.kind != NODE_EVENT && node->event == f.nodes[root].event;
	vec_for_each(row, &ret->rows)
		named += row->last != 0;
	ret->is_folded = named < nodes;
	vec_deinit(&f.is_startup);
	vec_deinit(&f.inside);
	vec_deinit(&f.branches);
	vec_deinit(&f.pending);
}

static int compare_weights(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* The nodes that a limit lets through: all that are heavier than `weight`, and `ties` more. */
struct quota {
	uint64_t weight;
	size_t ties;
};

static struct quota find_quota(const struct call_tree *tree, uint32_t event, size_t limit)
{
	_cleanup_vec_ VEC(uint64_t) weights = {};

	vec_for_each(node, &tree->nodes) {
		if (limit != SIZE_MAX && node->event == event && node->key.kind != NODE_EVENT)
			vec_push(&weights, node->total.weight);
	}
	if (weights.len <= limit)
		return (struct quota){ 0, SIZE_MAX };
	vec_sort(&weights, compare_weights);
	struct quota quota = { weights.items[limit - 1], 0 };

	for (size_t i = 0; i < limit; i++)
		quota.ties += weights.items[i] == quota.weight;
	return quota;
}

void outline_list_nodes(const struct call_tree *tree, size_t limit, double threshold,
			node_list *ret)
{
	_cleanup_vec_ VEC(int64_t) ancestors = {};

	vec_push(&ancestors, UNKNOWN);
	vec_for_each(root, &tree->roots) {
		const struct tree_node *top = &tree->nodes.items[*root];
		uint64_t whole = tree->result.events.items[top->event].weight;
		struct quota quota = find_quota(tree, top->event, limit);
		size_t depth = 0;

		for (uint32_t id = top->first_child; id;) {
			const struct tree_node *node = &tree->nodes.items[id];
			uint64_t weight = node->total.weight;
			bool is_listed =
				percent_of(weight, whole) >= threshold &&
				(weight > quota.weight || (weight == quota.weight && quota.ties));

			if (is_listed) {
				quota.ties -= weight == quota.weight;
				ancestors.len = depth + 1;
				vec_push(ret, { node, depth, *vec_last(&ancestors) });
				vec_push(&ancestors, (int64_t)ret->len - 1);
			}
			id = call_tree_next(tree, id, is_listed, &depth);
		}
	}
}
