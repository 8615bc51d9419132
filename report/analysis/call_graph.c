// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/call_graph.h"

#include "report/analysis/explain.h"
#include "report/analysis/frame_roles.h"

/* The share of a function's total that may go elsewhere than to the callee that it links to. */
#define LINK_LOSS_PERCENT 5.0
#define HOT_PERCENT 1.0

void amount_count_once(struct amount *amount, const struct result *result, const struct row *row)
{
	size_t number = row - result->rows.items + 1;

	if (amount->last_row != number)
		*amount = (struct amount){ amount->samples + row->samples,
					   amount->weight + row->weight, number };
}

static bool is_by_image(const struct call_graph *graph)
{
	return (graph->by & SITE_FIELDS) == BIT(FIELD_IMAGE);
}

static uint32_t site_of(struct call_graph *graph, uint32_t site)
{
	struct stack_tree *stacks = &graph->result.stacks;

	return is_by_image(graph) ? stack_tree_site(stacks, stacks->sites.items[site].key.image,
						    NO_VALUE, false) :
				    site;
}

/* What a node of the stacks stands for. It is kept, as most nodes are on many stacks. */
struct step {
	uint32_t parent;
	uint32_t function;
	uint32_t call;	/* from its parent, plus one, or 0 if that is not known yet */
	uint32_t group; /* the domain and event that these are for, plus one */
};

struct builder {
	struct call_graph *graph;
	struct step *steps; /* by stack */
	HASH_TABLE(struct { struct function_key key; }) groups;
};

static void add_row(struct builder *b, const struct row *row)
{
	struct call_graph *graph = b->graph;
	const struct result *result = &graph->result;
	struct function_key key = { row->facts.of[FIELD_DOMAIN], row->facts.of[FIELD_HOSTED],
				    row->event, 0 };
	uint32_t group = hash_intern(&b->groups, key) + 1;
	struct step *callee = NULL;

	for (uint32_t stack = row->stack; stack >= STACK_FIRST; stack = callee->parent) {
		struct step *step = &b->steps[stack];

		if (step->group != group) {
			const struct stack_node *node = stack_tree_node(&result->stacks, stack);

			key.site = site_of(graph, node->frame);
			*step = (struct step){ node->parent, hash_intern(&graph->functions, key), 0,
					       group };
		}
		struct graph_function *function = &graph->functions.items[step->function];

		if (callee && !callee->call)
			callee->call =
				hash_intern(&graph->calls, { step->function, callee->function }) +
				1;
		amount_count_once(&function->total, result, row);
		amount_count_once(callee ? &graph->calls.items[callee->call - 1].amount :
					   &function->self,
				  result, row);
		if (step->parent == STACK_TRUNCATED)
			amount_count_once(&function->cut, result, row);
		if (step->parent < STACK_FIRST)
			function->is_outermost = true;
		callee = step;
	}
}

static void add_rows(struct call_graph *graph)
{
	struct builder b = { graph, .steps = xcalloc(STACK_FIRST + graph->result.stacks.nodes.len,
						     sizeof(*b.steps)) };

	vec_for_each(row, &graph->result.rows)
		add_row(&b, row);
	free(b.steps);
	hash_deinit(&b.groups);
}

static int compare_calls(const void *a, const void *b)
{
	const struct call *x = *(const struct call *const *)a, *y = *(const struct call *const *)b;

	return COMPARE(y->amount.weight, x->amount.weight) ?: COMPARE(x, y);
}

/* Stacks are walked inside out, so of equals the one met later is the caller, and comes first. */
static int compare_functions(const void *a, const void *b)
{
	const struct graph_function *x = *(const struct graph_function *const *)a;
	const struct graph_function *y = *(const struct graph_function *const *)b;

	return COMPARE(x->key.event, y->key.event)		 ?:
		       COMPARE(y->total.weight, x->total.weight) ?:
								   COMPARE(y, x);
}

static bool is_link(const struct profile *profile, const struct call_graph *graph,
		    const struct graph_function *function)
{
	if (function->is_outermost || function->callers.len != 1 || !function->callees.len)
		return false;
	const struct site *sites = graph->result.stacks.sites.items;
	const struct call *call = function->callees.items[0];
	const struct graph_function *callee = &graph->functions.items[call->key.callee];

	return callee != function &&
	       percent_of(function->total.weight - call->amount.weight, function->total.weight) <
		       LINK_LOSS_PERCENT &&
	       !sites_cross_library(profile, &sites[function->key.site], &sites[callee->key.site]);
}

static void find_roles(const struct profile *profile, struct call_graph *graph)
{
	_cleanup_vec_ site_flags is_startup = {};

	find_startup_sites(profile, &graph->result.stacks, &is_startup);
	vec_for_each(function, &graph->functions) {
		uint64_t whole = graph->result.events.items[function->key.event].weight;

		if (percent_of(function->self.weight, whole) >= HOT_PERCENT)
			continue;
		uint64_t called = 0; /* by functions that start nothing */

		vec_for_each(call, &function->callers) {
			if (!is_startup.items[graph->functions.items[(*call)->key.caller].key.site])
				called += (*call)->amount.weight;
		}
		function->is_startup = is_startup.items[function->key.site] &&
				       percent_of(called, whole) < HOT_PERCENT;
		function->is_link = is_link(profile, graph, function);
	}
}

struct error *call_graph_build(struct profile *profile, struct call_graph *graph)
{
	const struct result *result = &graph->result;
	struct query query = { .by = BIT(FIELD_DOMAIN), .by_stack = true, .ignored = SITE_FIELDS };

	if (graph->by & BIT(FIELD_LINE)) {
		query.by |= SITE_FIELDS | BIT(FIELD_LINE);
		query.site_detail = SITES_BY_LINE;
	}
	/* An image has no symbol, so symbol: selects samples, as in a flat report. */
	if (is_by_image(graph))
		query.ignored = BIT(FIELD_IMAGE);
	TRY(query_run(profile, &query, &graph->result));
	TRY(explain_filter(profile, result));
	add_rows(graph);
	vec_for_each(call, &graph->calls) {
		vec_push(&graph->functions.items[call->key.callee].callers, call);
		vec_push(&graph->functions.items[call->key.caller].callees, call);
	}
	vec_for_each(function, &graph->functions) {
		const struct site *site = &result->stacks.sites.items[function->key.site];

		function->facts.of[FIELD_EVENT] = result->events.items[function->key.event].key;
		function->facts.of[FIELD_DOMAIN] = function->key.domain;
		function->facts.of[FIELD_HOSTED] = function->key.hosted;
		function->facts.of[FIELD_IMAGE] = site->key.image;
		function->facts.of[FIELD_SYMBOL] = site->key.symbol;
		function->facts.of[FIELD_LINE] = site->key.line;
		function->inlined_only = site->inlined_only;
		vec_sort(&function->callers, compare_calls);
		vec_sort(&function->callees, compare_calls);
		if (filter_passes(&profile->filter, &profile->strings, &function->facts,
				  query.ignored))
			vec_push(&graph->shown, function);
	}
	vec_sort(&graph->shown, compare_functions);
	find_roles(profile, graph);
	if (result->rows.len && !graph->shown.len)
		return explain_no_function(profile);
	if (!(profile->filter.fields & ~SITE_FIELDS))
		explain_idle_values(profile);
	explain_no_stacks(profile, result, query.ignored);
	if (graph->by & BIT(FIELD_LINE))
		explain_missing_lines(profile, result);
	return NULL;
}

void call_graph_deinit(struct call_graph *graph)
{
	vec_for_each(function, &graph->functions) {
		vec_deinit(&function->callers);
		vec_deinit(&function->callees);
	}
	hash_deinit(&graph->functions);
	hash_deinit(&graph->calls);
	vec_deinit(&graph->shown);
	result_deinit(&graph->result);
}
