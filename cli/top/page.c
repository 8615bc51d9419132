// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/top/page.h"

#include "base/text/format.h"
#include "base/text/split.h"
#include "report/analysis/explain.h"

#define MAX_ROWS 1000
#define FUNCTION_FIELDS \
	(BIT(FIELD_DOMAIN) | BIT(FIELD_HOSTED) | BIT(FIELD_IMAGE) | BIT(FIELD_SYMBOL))

void page_cache_clear(struct page_cache *cache)
{
	free(cache->graph_key);
	free(cache->tree_key);
	call_graph_deinit(&cache->graph);
	call_tree_deinit(&cache->tree);
	*cache = (struct page_cache){};
}

void top_sheet_deinit(struct top_sheet *sheet)
{
	string_list_deinit(&sheet->lines);
	vec_deinit(&sheet->targets);
	arena_deinit(&sheet->texts);
	*sheet = (struct top_sheet){};
}

static struct error *load_graph(struct page_context *c)
{
	struct page_cache *cache = c->cache;
	struct profile *profile = c->view.profile;
	const char *filter = profile->filter.text ?: "";

	if (cache->graph_key && streq(cache->graph_key, filter) &&
	    cache->graph.by == c->view.columns.mask) {
		explain_no_stacks(profile, &cache->graph.result, EVENT_FIELDS);
		return NULL;
	}
	free(take(cache->graph_key));
	call_graph_deinit(&cache->graph);
	cache->graph = (struct call_graph){ .by = c->view.columns.mask };
	TRY(call_graph_build(profile, &cache->graph));
	cache->graph_key = xstrdup(filter);
	return NULL;
}

struct top_target *page_add_target(struct page_context *c, const struct facts *facts, uint64_t mask)
{
	struct top_target *target =
		vec_push(&c->sheet->targets, { .is_function = mask & BIT(FIELD_SYMBOL) });
	char space[24];

	for_each_field(field, target->is_function ? mask | FUNCTION_FIELDS : mask)
		target->values.of[field] =
			arena_strdup(&c->sheet->texts,
				     field_text(&c->view.profile->strings, facts, field, space));
	target->name = target->values.of[FIELD_SYMBOL];
	return target;
}

/* Whether the search finds its text in a column that the table shows. */
static bool is_found(const struct page_context *c, const struct facts *facts)
{
	struct columns shown = text_columns(&c->view);
	char space[24];

	for (size_t i = 0; c->place->search && i < shown.count; i++) {
		const char *text =
			profile_field_label(c->view.profile, facts, shown.list[i], space);

		/* A directory that the table leaves out would make every function match. */
		if (text && shown.list[i] != FIELD_SYMBOL &&
		    (c->view.columns.mask & BIT(FIELD_SYMBOL)))
			text = path_basename(text);
		if (text && strcasestr(text, c->place->search))
			return true;
	}
	return !c->place->search;
}

static void print_ending(const struct page_context *c, size_t found)
{
	FILE *out = c->view.terminal.out;

	if (found > MAX_ROWS)
		fprintf(out, "\n%s more. A search covers them all.\n",
			format_count(found - MAX_ROWS).text);
	else if (!found && c->place->search)
		fputs("No row contains that text.\n", out);
	else if (!found)
		fputs(c->view.profile->recording->file.live ? "Waiting for samples.\n" :
							      "There are no samples here.\n",
		      out);
}

static struct error *print_by_self(struct page_context *c)
{
	struct profile *profile = c->view.profile;
	_cleanup_result_ struct result result = {};
	size_t found = 0;

	TRY(query_run(profile, &(struct query){ .by = c->view.columns.mask }, &result));
	if (!profile->recording->file.live)
		TRY(explain_filter(profile, &result));
	vec_for_each(row, &result.rows) {
		if (is_found(c, &row->facts) && found++ < MAX_ROWS) {
			page_add_target(c, &row->facts, c->view.columns.mask);
			result.rows.items[found - 1] = *row;
		}
	}
	result.rows.len = c->view.limit = MIN(found, MAX_ROWS);
	text_format.rows(&c->view, &result);
	c->sheet->heading = found > 0;
	print_ending(c, found);
	return NULL;
}

/* The symbol comes last, where it gets the most room. */
static struct columns function_columns(const struct page_context *c)
{
	struct columns shown = text_columns(&c->view);

	shown.list[shown.count - 2] = c->view.columns.mask & BIT(FIELD_LINE) ? FIELD_LINE :
									       FIELD_IMAGE;
	shown.list[shown.count - 1] = FIELD_SYMBOL;
	return shown;
}

static const struct event_total *event_of(const struct page_context *c,
					  const struct graph_function *function)
{
	return &c->cache->graph.result.events.items[function->key.event];
}

void page_add_headings(struct page_context *c, struct text_table *table,
		       const struct event_info *event, const struct columns *shown)
{
	const char *amount = event_is_wall_clock(event) ? "time" :
			     event_is_sampled(event)	? "samples" :
							  "count";
	const char *const numbers[] = { "total", amount, "self" };

	for (size_t i = 0; i < ARRAY_SIZE(numbers) + shown->count; i++)
		text_table_column(table, i < ARRAY_SIZE(numbers) ? COLUMN_NUMBER : COLUMN_TEXT);
	array_for_each(heading, numbers)
		text_table_text(table, STYLE_BOLD, *heading);
	for (size_t i = 0; i < shown->count; i++)
		text_table_text(table, STYLE_BOLD, fields[shown->list[i]].name);
	c->sheet->heading = 1;
}

void page_add_amount(struct text_table *table, const struct event_total *event, uint64_t samples,
		     uint64_t weight)
{
	text_add_percent(table, percent_of(weight, event->weight));
	text_table_text(table, STYLE_PLAIN,
			event_is_wall_clock(event->info) ? format_latency(weight).text :
							   format_count(samples ?: weight).text);
}

/* Adds a row for @function itself or, with @call, for a call between it and the page's function. */
static void add_function(struct page_context *c, struct text_table *table,
			 const struct graph_function *function, const struct call *call,
			 const char *lead)
{
	const struct event_total *event = event_of(c, function);
	const struct amount *amount = call ? &call->amount : &function->total;
	_cleanup_free_ char *name = text_short_name(&c->view, &function->facts);
	struct columns shown = function_columns(c);

	page_add_amount(table, event, amount->samples, amount->weight);
	text_table_text(
		table, STYLE_PLAIN,
		call ? "" : format_percent(percent_of(function->self.weight, event->weight)).text);
	for (size_t i = 0; i + 1 < shown.count; i++)
		text_add_field(&c->view, table, &function->facts, shown.list[i]);
	text_table_cell(table, STYLE_PLAIN, "%s%s%s", lead, name,
			function->inlined_only ? " (inlined)" : "");
	page_add_target(c, &function->facts, c->view.columns.mask);
}

static struct error *print_by_total(struct page_context *c)
{
	struct columns shown = function_columns(c);
	struct text_table table = {};
	size_t found = 0;

	TRY(load_graph(c));
	vec_for_each(function, &c->cache->graph.shown) {
		if (!is_found(c, &(*function)->facts) || found++ >= MAX_ROWS)
			continue;
		if (found == 1)
			page_add_headings(c, &table, event_of(c, *function)->info, &shown);
		add_function(c, &table, *function, NULL, "");
	}
	text_table_finish(&table, &c->view.terminal);
	print_ending(c, found);
	return NULL;
}

struct error *print_table_page(struct page_context *c)
{
	/* A function that only calls others has no self, and a search must find it too. */
	if (place_lists_functions(c->place) && (c->place->by_total || c->place->search))
		return print_by_total(c);
	return print_by_self(c);
}

bool page_is_about(const struct page_context *c, const struct facts *facts)
{
	char space[24];

	for_each_field(field, FUNCTION_FIELDS) {
		const char *text = field_text(&c->view.profile->strings, facts, field, space);
		const char *wanted = c->place->function.of[field];

		if (text && wanted ? !streq(text, wanted) : text != wanted)
			return false;
	}
	return true;
}

static void print_calls(struct page_context *c, const struct graph_function *function)
{
	const struct graph_function *all = c->cache->graph.functions.items;
	struct columns shown = function_columns(c);
	struct text_table table = {};

	page_add_headings(c, &table, event_of(c, function)->info, &shown);
	add_function(c, &table, function, NULL, "");
	vec_for_each(call, &function->callers)
		add_function(c, &table, &all[(*call)->key.caller], *call, "  from ");
	if (function->cut.weight) {
		page_add_amount(&table, event_of(c, function), function->cut.samples,
				function->cut.weight);
		text_table_blanks(&table, shown.count);
		text_table_text(&table, STYLE_DIM, "  from [cut]");
		vec_push(&c->sheet->targets, {});
	}
	c->sheet->first_callee = function->callees.len ? c->sheet->targets.len : 0;
	vec_for_each(call, &function->callees)
		add_function(c, &table, &all[(*call)->key.callee], *call, "  calls ");
	text_table_finish(&table, &c->view.terminal);
}

struct error *print_calls_page(struct page_context *c)
{
	TRY(load_graph(c));
	vec_for_each(function, &c->cache->graph.functions) {
		if (page_is_about(c, &function->facts)) {
			print_calls(c, function);
			return NULL;
		}
	}
	return error_new("%s is on the stack of no sample that passes the filter",
			 c->place->function.of[FIELD_SYMBOL] ?: "this code");
}

static size_t lines_printed(struct page_context *c)
{
	size_t count = 0;

	fflush(c->view.terminal.out);
	for (const char *s = c->text + strspn(c->text, "\n"); *s; s++)
		count += *s == '\n';
	return count;
}

/* Whether the user came from the table's row for this source line. */
static bool is_chosen_line(const struct page_context *c, const struct annotated_line *line)
{
	const char *chosen = c->place->function.of[FIELD_LINE];

	if (!chosen || !line->file)
		return false;
	_cleanup_free_ char *text = xasprintf("%s:%u", line->file, line->line);

	return streq(text, chosen);
}

static void print_annotation(const struct annotation *annotation, void *data)
{
	struct page_context *c = data;
	struct top_sheet *sheet = c->sheet;
	struct annotation listing = *annotation;
	bool is_first = !lines_printed(c);
	uint64_t most = 0;

	/* The cursor starts on the hottest line, so no summary of the hot lines is needed. */
	listing.hottest.len = 0;
	print_text_annotation(&listing, &c->view);
	if (!is_first) {
		/* A function that is also inlined has two listings, so neither title can stay. */
		sheet->start += sheet->heading;
		sheet->heading = 0;
		return;
	}
	sheet->heading = lines_printed(c) - listing.lines.len;
	vec_for_each(line, &listing.lines) {
		uint64_t weight = 0;

		/* Only the chosen event has any. */
		for (size_t i = 0; i < listing.result->events.len; i++)
			weight += listing.amounts.items[line->amounts + i].total.weight;
		weight = weight && is_chosen_line(c, line) ? UINT64_MAX : weight;
		if (line->kind != LINE_FOLD && weight > most) {
			most = weight;
			sheet->start = line - listing.lines.items;
		}
	}
}

struct error *print_code_page(struct page_context *c)
{
	for_each_field(field, FUNCTION_FIELDS)
		filter_narrow(&c->view.profile->filter, field, c->place->function.of[field]);
	c->view.narrowed = true;
	return annotate(c->view.profile, c->annotate, print_annotation, c);
}
