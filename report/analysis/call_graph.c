// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/call_graph.h"

#include "report/analysis/explain.h"

void amount_count_once(struct amount *amount, const struct result *result, const struct row *row)
{
	size_t number = row - result->rows.items + 1;

	if (amount->last_row != number)
		*amount = (struct amount){ amount->samples + row->samples,
					   amount->weight + row->weight, number };
}

static void add_row(struct call_graph *graph, const struct row *row)
{
	const struct result *result = &graph->result;
	uint32_t callee = 0;

	for (uint32_t stack = row->stack; stack >= STACK_FIRST;) {
		const struct stack_node *node = stack_tree_node(&result->stacks, stack);
		uint32_t id = hash_intern(&graph->functions,
					  { row->facts.of[FIELD_DOMAIN],
					    row->facts.of[FIELD_HOSTED], row->event, node->frame });
		struct graph_function *function = &graph->functions.items[id];

		amount_count_once(&function->total, result, row);
		amount_count_once(stack == row->stack ?
					  &function->self :
					  &hash_get(&graph->calls, { id, callee })->amount,
				  result, row);
		if (node->parent == STACK_TRUNCATED)
			amount_count_once(&function->cut, result, row);
		callee = id;
		stack = node->parent;
	}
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

struct error *call_graph_build(struct profile *profile, struct call_graph *graph)
{
	const struct result *result = &graph->result;

	TRY(query_run(profile,
		      &(struct query){
			      .by = BIT(FIELD_DOMAIN), .by_stack = true, .ignored = SITE_FIELDS },
		      &graph->result));
	TRY(explain_filter(profile, result));
	vec_for_each(row, &result->rows)
		add_row(graph, row);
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
		function->inlined_only = site->inlined_only;
		vec_sort(&function->callers, compare_calls);
		vec_sort(&function->callees, compare_calls);
		if (filter_passes(&profile->filter, &profile->strings, &function->facts,
				  SITE_FIELDS))
			vec_push(&graph->shown, function);
	}
	vec_sort(&graph->shown, compare_functions);
	if (result->rows.len && !graph->shown.len)
		return explain_no_function(profile);
	if (!(profile->filter.fields & ~SITE_FIELDS))
		explain_idle_values(profile);
	explain_no_stacks(profile, result, SITE_FIELDS);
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
