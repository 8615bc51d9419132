// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/call_tree.h"

#include "report/analysis/explain.h"

const char *const node_kind_names[NODE_CUT + 1] = { [NODE_EVENT] = "event",
						    [NODE_GROUP] = "group",
						    [NODE_FUNCTION] = "function",
						    [NODE_CUT] = "cut" };

struct builder {
	struct call_tree *tree;
	bool has_groups;
	VEC(bool) is_start; /* by site; empty if the paths start where the stacks do */
	VEC(uint32_t) path; /* the sites of one stack, from the innermost */
};

static uint32_t add_to_child(struct call_tree *tree, const struct row *row, uint32_t group,
			     uint32_t parent, enum node_kind kind, uint32_t id)
{
	struct tree_node *node = hash_get(&tree->nodes, { parent, kind, id });

	node->event = row->event;
	node->group = group;
	node->total.samples += row->samples;
	node->total.weight += row->weight;
	return node - tree->nodes.items;
}

static void add_self(struct tree_node *node, const struct row *row)
{
	node->self.samples += row->samples;
	node->self.weight += row->weight;
}

/* Fills in `path`, and returns the stack's root. */
static uint32_t read_stack(struct builder *b, uint32_t stack)
{
	const struct stack_tree *stacks = &b->tree->result.stacks;

	for (b->path.len = 0; stack >= STACK_FIRST; stack = stack_tree_node(stacks, stack)->parent)
		vec_push(&b->path, stack_tree_node(stacks, stack)->frame);
	return stack;
}

/* The site that comes @step steps from the end of the stack at which the tree starts. */
static uint32_t site_at(const struct builder *b, size_t step)
{
	return b->path.items[b->tree->options.callers ? step : b->path.len - 1 - step];
}

static void add_row(struct builder *b, const struct row *row)
{
	struct call_tree *tree = b->tree;
	bool callers = tree->options.callers, is_cut = read_stack(b, row->stack) != STACK_WHOLE;
	size_t start = 0;

	while (b->is_start.len && start < b->path.len && !b->is_start.items[site_at(b, start)])
		start++;
	if (start == b->path.len)
		return;
	uint32_t group = hash_intern(&tree->groups, row->facts);
	uint32_t at = add_to_child(tree, row, group, 0, NODE_EVENT, row->event);

	if (b->has_groups)
		at = add_to_child(tree, row, group, at, NODE_GROUP, group);
	if (is_cut && !callers && !b->is_start.len)
		at = add_to_child(tree, row, group, at, NODE_CUT, 0);
	for (size_t step = start; step < b->path.len; step++) {
		if (step > start && site_at(b, step) == site_at(b, step - 1)) {
			tree->nodes.items[at].is_recursive = true;
			continue;
		}
		at = add_to_child(tree, row, group, at, NODE_FUNCTION, site_at(b, step));
		if (callers && !start)
			add_self(&tree->nodes.items[at], row);
	}
	if (!callers)
		add_self(&tree->nodes.items[at], row);
	else if (is_cut)
		add_to_child(tree, row, group, at, NODE_CUT, 0);
}

struct ordering {
	const struct profile *profile;
	const struct call_tree *tree;
};

static int compare_texts(const struct profile *profile, uint64_t a, uint64_t b)
{
	return a == b ? 0 :
			strcmp(profile_string(profile, a) ?: "", profile_string(profile, b) ?: "");
}

/* Ties go by name, so that a fleet and its files give the same order. */
static int compare_nodes(const void *a, const void *b, void *data)
{
	const struct ordering *how = data;
	const struct tree_node *x = &how->tree->nodes.items[*(const uint32_t *)a],
			       *y = &how->tree->nodes.items[*(const uint32_t *)b];
	const struct site *left = call_tree_site(how->tree, x),
			  *right = call_tree_site(how->tree, y);
	int order = COMPARE(x->key.parent, y->key.parent)	      ?:
			    COMPARE(y->total.weight, x->total.weight) ?:
			    COMPARE(x->key.kind, y->key.kind);

	if (!order && left && right)
		order = compare_texts(how->profile, left->key.symbol, right->key.symbol) ?:
				compare_texts(how->profile, left->key.image, right->key.image);
	return order ?: COMPARE(x, y);
}

static void link_nodes(const struct profile *profile, struct call_tree *tree)
{
	_cleanup_vec_ VEC(uint32_t) order = {};

	for (uint32_t id = 1; id < tree->nodes.len; id++) {
		if (tree->nodes.items[id].key.kind == NODE_EVENT)
			vec_push(&tree->roots, id);
		else
			vec_push(&order, id);
	}
	if (order.len)
		qsort_r(order.items, order.len, sizeof(*order.items), compare_nodes,
			&(struct ordering){ profile, tree });
	while (order.len) {
		uint32_t id = order.items[--order.len];
		struct tree_node *node = &tree->nodes.items[id],
				 *parent = &tree->nodes.items[node->key.parent];

		node->next_sibling = parent->first_child;
		parent->first_child = id;
	}
}

static void find_starts(struct builder *b, struct profile *profile)
{
	vec_for_each(site, &b->tree->result.stacks.sites) {
		struct facts facts = { .of[FIELD_IMAGE] = site->key.image,
				       .of[FIELD_SYMBOL] = site->key.symbol };

		vec_push(&b->is_start,
			 filter_passes(&profile->filter, &profile->strings, &facts, SITE_FIELDS));
	}
}

struct error *call_tree_build(struct profile *profile, struct tree_options options,
			      struct call_tree *tree)
{
	struct query query = {
		.by = (options.by & ~(SITE_FIELDS | BIT(FIELD_LINE))) | BIT(FIELD_DOMAIN),
		.by_stack = true,
		.site_detail = options.by & BIT(FIELD_LINE) ? SITES_BY_LINE : SITES_BY_FUNCTION,
		.ignored = profile->filter.required & BIT(FIELD_SYMBOL) ? SITE_FIELDS : 0,
	};
	const struct result *result = &tree->result;
	struct builder b = { .tree = tree };

	tree->options = options;
	TRY(query_run(profile, &query, &tree->result));
	TRY(explain_filter(profile, result));
	b.has_groups = (query.by & ~(BIT(FIELD_DOMAIN) | BIT(FIELD_EVENT))) ||
		       profile_has_several_domains(profile);
	if (query.ignored)
		find_starts(&b, profile);
	hash_get(&tree->nodes, { UINT32_MAX, NODE_EVENT, 0 });
	vec_for_each(row, &result->rows)
		add_row(&b, row);
	vec_deinit(&b.is_start);
	vec_deinit(&b.path);
	link_nodes(profile, tree);
	if (result->rows.len && !tree->roots.len && query.ignored)
		return explain_no_function(profile);
	if (!query.ignored || !(profile->filter.fields & ~SITE_FIELDS))
		explain_idle_values(profile);
	explain_no_stacks(profile, result, query.ignored);
	return NULL;
}

void call_tree_deinit(struct call_tree *tree)
{
	result_deinit(&tree->result);
	hash_deinit(&tree->groups);
	hash_deinit(&tree->nodes);
	vec_deinit(&tree->roots);
}

const struct site *call_tree_site(const struct call_tree *tree, const struct tree_node *node)
{
	return node->key.kind == NODE_FUNCTION ? &tree->result.stacks.sites.items[node->key.id] :
						 NULL;
}

struct facts call_tree_facts(const struct call_tree *tree, const struct tree_node *node)
{
	const struct site *site = call_tree_site(tree, node);
	struct facts facts = tree->groups.items[node->group].key;

	facts.of[FIELD_IMAGE] = site ? site->key.image : NO_VALUE;
	facts.of[FIELD_SYMBOL] = site ? site->key.symbol : NO_VALUE;
	facts.of[FIELD_LINE] =
		site && tree->result.stacks.detail == SITES_BY_LINE ? site->key.line : NO_VALUE;
	return facts;
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend, size_t *depth)
{
	const struct tree_node *nodes = tree->nodes.items;

	if (descend && nodes[node].first_child) {
		++*depth;
		return nodes[node].first_child;
	}
	for (; node && !nodes[node].next_sibling; node = nodes[node].key.parent)
		--*depth;
	return nodes[node].next_sibling;
}
