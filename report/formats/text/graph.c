// SPDX-License-Identifier: GPL-2.0-or-later
/* The text output of `report -g` and `report --total`. */
#include "base/text/format.h"
#include "report/formats/format.h"

#define MAX_CALLS_SHOWN 6
/* The same when no function was asked for, so that several fit on a screen. */
#define MAX_CALLS_IN_OVERVIEW 3
/* A call with less of its function's total is cold. */
#define HOT_CALL_PERCENT 1.0

struct printer {
	const struct view *view;
	const struct call_graph *graph;
	struct text_table table;
	buffer cell;
	bool is_flat;
	bool is_overview; /* start-up frames and links have no entries */
	uint64_t whole;
};

static void add_name(struct printer *p, const struct graph_function *function, const char *lead,
		     const char *tail)
{
	_cleanup_free_ char *name = text_short_name(p->view, &function->facts);
	const char *const parts[] = { lead, name, function->inlined_only ? " (inlined)" : "",
				      tail };

	p->cell.len = 0;
	array_for_each(part, parts)
		buffer_puts(&p->cell, *part);
	text_table_text(&p->table, *lead || p->is_flat ? STYLE_PLAIN : STYLE_BOLD,
			buffer_string(&p->cell));
}

static void add_share(struct printer *p, uint64_t weight)
{
	text_table_text(&p->table, STYLE_DIM, format_percent(percent_of(weight, p->whole)).text);
	text_table_blanks(&p->table, 1);
}

static const struct graph_function *other_end(const struct printer *p, const struct call *call,
					      bool callers)
{
	return &p->graph->functions.items[callers ? call->key.caller : call->key.callee];
}

/* A link has no entry, so a call from one is shown as coming from the start of its chain. */
static void add_call(struct printer *p, const struct call *call, bool callers)
{
	const struct graph_function *other = other_end(p, call, callers);
	char through[48] = "";
	size_t links = 0;

	for (; callers && p->is_overview && other->is_link; links++) {
		const struct graph_function *caller = other_end(p, other->callers.items[0], true);

		if (!caller->is_link || caller->is_startup)
			break;
		other = caller;
	}
	if (links)
		snprintf(through, sizeof(through), " > (%zu)", links);
	add_share(p, call->amount.weight);
	text_add_field(p->view, &p->table, &other->facts, FIELD_IMAGE);
	add_name(p, other, callers ? "  from " : "  calls ", through);
}

static void add_calls(struct printer *p, const struct graph_function *function, bool callers)
{
	const struct call *const *calls = callers ? function->callers.items :
						    function->callees.items;
	size_t count = callers ? function->callers.len : function->callees.len, shown = 0;
	size_t most = p->is_overview ? MAX_CALLS_IN_OVERVIEW : MAX_CALLS_SHOWN;

	while (shown < MIN(count, most) &&
	       percent_of(calls[shown]->amount.weight, function->total.weight) >= HOT_CALL_PERCENT)
		shown++;
	if (p->view->limit == SIZE_MAX || count == shown + 1)
		shown = count;
	for (size_t i = 0; i < shown; i++) {
		if (!callers || !p->is_overview || !other_end(p, calls[i], true)->is_startup)
			add_call(p, calls[i], callers);
	}
	if (shown < count) {
		text_table_blanks(&p->table, 3);
		text_table_cell(&p->table, STYLE_DIM, "  %s %zu more", callers ? "from" : "calls",
				count - shown);
	}
	if (callers && function->cut.weight) {
		add_share(p, function->cut.weight);
		text_table_blanks(&p->table, 1);
		text_table_cell(&p->table, STYLE_DIM, "  from [cut]");
	}
}

static void add_headings(struct printer *p, const struct columns *columns)
{
	for (size_t i = 0; i < 2 + columns->count; i++)
		text_table_column(&p->table,
				  i < 2 ? COLUMN_NUMBER : text_column_kind(columns->list[i - 2]));
	text_table_text(&p->table, STYLE_BOLD, "total");
	text_table_text(&p->table, STYLE_BOLD, "self");
	for (size_t i = 0; i < columns->count; i++)
		text_table_text(&p->table, STYLE_BOLD, fields[columns->list[i]].name);
}

static void add_function(struct printer *p, const struct columns *columns,
			 const struct graph_function *function)
{
	text_add_percent(&p->table, percent_of(function->total.weight, p->whole));
	text_add_percent(&p->table, percent_of(function->self.weight, p->whole));
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->list[i] == FIELD_SYMBOL)
			add_name(p, function, "", "");
		else
			text_add_field(p->view, &p->table, &function->facts, columns->list[i]);
	}
	if (!p->is_flat) {
		add_calls(p, function, true);
		add_calls(p, function, false);
	}
}

static void print_event(struct printer *p, uint32_t event)
{
	struct columns columns = p->is_flat ?
					 text_columns(p->view) :
					 (struct columns){ { FIELD_IMAGE, FIELD_SYMBOL }, 2, 0 };
	size_t shown = 0, left_out = 0;

	p->whole = p->graph->result.events.items[event].weight;
	add_headings(p, &columns);
	vec_for_each(entry, &p->graph->shown) {
		const struct graph_function *function = *entry;

		if (function->key.event != event)
			continue;
		if (shown == p->view->limit ||
		    percent_of(function->total.weight, p->whole) < p->view->threshold ||
		    (p->is_overview &&
		     (function->is_startup || (function->is_link && !p->is_flat)))) {
			left_out++;
			continue;
		}
		text_table_blanks(&p->table, shown++ && !p->is_flat ? p->table.columns.len : 0);
		add_function(p, &columns, function);
	}
	text_table_finish(&p->table, &p->view->terminal);
	print_left_out(p->view, left_out);
}

void print_text_graph(const struct view *view, const struct call_graph *graph)
{
	struct printer p = {
		.view = view,
		.graph = graph,
		.is_flat = view->totals_only || (graph->by & BIT(FIELD_LINE)),
		.is_overview = (view->limit != SIZE_MAX || view->threshold > 0) &&
			       !(view->profile->filter.required & SITE_FIELDS),
	};
	size_t printed = 0;

	print_text_header(view, &graph->result);
	for (uint32_t event = 0; event < graph->result.events.len; event++) {
		if (graph->result.events.items[event].weight) {
			print_event_heading(view, &graph->result, event, !printed++);
			print_event(&p, event);
		}
	}
	vec_deinit(&p.cell);
}
