// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "base/text/escape.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "report/analysis/call_graph.h"
#include "report/formats/oprofile/layout.h"

enum {
	COUNT_WIDTH = 9,
	SUM_WIDTH = 14,
	SUM_PERCENT_WIDTH = 11,
	CHANGE_WIDTH = 10,
	LINE_WIDTH = 28,
	NAME_WIDTH = 25,
	TITLE_WIDTH = 17,
	RULE_WIDTH = 79,
};

struct printer {
	const struct op_table *table;
	const struct op_layout *layout;
	FILE *out;
	bool has_images, has_apps;
	int padding; /* owed by the last cell, and paid only if another follows */
};

/* Seven wide. */
static struct short_text percent_text(double percent, bool with_sign)
{
	struct short_text s;

	if (percent == 0)
		snprintf(s.text, sizeof(s.text), "%7d", 0);
	else if (with_sign)
		snprintf(s.text, sizeof(s.text), "%+8.4f", percent);
	else if (percent <= 0.001)
		snprintf(s.text, sizeof(s.text), "%7.1e", percent);
	else
		snprintf(s.text, sizeof(s.text), "%7.*f", percent < 99.99995 ? 4 : 3, percent);
	return s;
}

_printf_(3, 4) static void cell(struct printer *p, int width, const char *format, ...)
{
	va_list args;

	fprintf(p->out, "%*s", p->padding, "");
	va_start(args, format);
	int written = vfprintf(p->out, format, args);

	va_end(args);
	p->padding = MAX(width - written, 1);
}

static void end_line(struct printer *p)
{
	putc('\n', p->out);
	p->padding = 0;
}

/* Parsers split at spaces. */
static char *path_text(const struct printer *p, const char *path)
{
	_cleanup_free_ char *safe =
		text_printable(p->layout->long_names ? path : path_basename(path));
	buffer text = {};

	for (const char *s = safe; *s; s++)
		buffer_printf(&text, *s == ' ' ? "\\x%02x" : "%c", *s);
	return buffer_take(&text);
}

static void path_cell(struct printer *p, const char *path)
{
	_cleanup_free_ char *text = path_text(p, path);

	cell(p, NAME_WIDTH, "%s", text);
}

static void line_cell(struct printer *p, const struct op_place *place)
{
	_cleanup_free_ char *file = place->file ? path_text(p, place->file) : NULL;

	if (p->layout->lines && file)
		cell(p, LINE_WIDTH, "%s:%u", file, place->line);
	else if (p->layout->lines)
		cell(p, LINE_WIDTH, "(no location information)");
}

static void address_cell(struct printer *p, uint64_t address)
{
	if (p->layout->addresses)
		cell(p, COUNT_WIDTH, "%0*" PRIx64, address > UINT32_MAX ? 16 : 8, address);
}

static void count_cells(struct printer *p, size_t column, uint64_t count, uint64_t total)
{
	cell(p, COUNT_WIDTH, "%" PRIu64, op_samples(p->table, column, count));
	cell(p, COUNT_WIDTH, "%s", percent_text(percent_of(count, total), false).text);
}

static void name_cells(struct printer *p, const struct op_key *key, const char *suffix)
{
	_cleanup_free_ char *symbol = text_printable(key->symbol ?: OP_NO_SYMBOL);

	if (p->has_images)
		path_cell(p, key->image);
	if (p->has_apps)
		path_cell(p, key->app);
	cell(p, 0, "%s%s", symbol, suffix);
	end_line(p);
}

static const struct event_info *event_of(const struct op_table *table,
					 const struct op_column *column)
{
	return table->result.events.items[column->key.event].info;
}

static void print_header(const struct printer *p, size_t columns)
{
	const struct op_table *table = p->table;
	const struct recording *r = table->profile->recording;
	_cleanup_free_ char *arch = text_printable(vec_last(&r->runs)->info.arch ?: "unknown");

	fprintf(p->out, "CPU: %s, speed 0 MHz (estimated)\n", arch);
	for (size_t i = 0; i < columns; i++) {
		const struct op_column *column = &table->columns.items[i];
		const struct event_total *event = &table->result.events.items[column->key.event];
		_cleanup_free_ char *name = text_printable(event->info->name);
		_cleanup_free_ char *encoding =
			text_printable(event->info->encoding ?: event->info->unit);

		if (i && column[-1].key.event == column->key.event)
			continue;
		/* With -F the period varies, so it is the mean. */
		fprintf(p->out,
			"Counted %s events (%s) with a unit mask of 0x%02x (%s) count %" PRIu64
			"\n",
			name, encoding, (unsigned int)MAX(event->info->unit_mask, 0),
			event->info->unit_mask > 0 ? "as given" : "No unit mask", op_period(event));
	}
	for (size_t i = 0; columns > 1 && i < columns; i++) {
		const struct op_column_key *key = &table->columns.items[i].key;

		if (key->cpu != NO_VALUE)
			fprintf(p->out, "Samples on CPU %" PRIu64 "\n", key->cpu);
		if (key->tid != NO_VALUE)
			fprintf(p->out, "Processes with a thread ID of %" PRIu64 "\n", key->tid);
	}
}

static void print_titles(struct printer *p, size_t columns)
{
	const struct op_layout *layout = p->layout;

	if (layout->no_header)
		return;
	print_header(p, columns);
	if (layout->addresses)
		cell(p, COUNT_WIDTH, "vma");
	for (size_t i = 0; i < columns; i++) {
		cell(p, COUNT_WIDTH, "samples");
		if (layout->accumulated)
			cell(p, SUM_WIDTH, "cum. samples");
		cell(p, COUNT_WIDTH, "%%");
		if (layout->accumulated)
			cell(p, SUM_PERCENT_WIDTH, "cum. %%");
	}
	if (layout->difference)
		cell(p, CHANGE_WIDTH, "diff %%");
	if (layout->lines)
		cell(p, LINE_WIDTH, "linenr info");
	if (p->has_images)
		cell(p, NAME_WIDTH, "image name");
	if (p->has_apps)
		cell(p, NAME_WIDTH, "app name");
	cell(p, 0, "symbol name");
	end_line(p);
}

static uint64_t total_of(const struct printer *p, size_t column)
{
	const struct op_column *c = &p->table->columns.items[column];

	return p->layout->global_percent ? c->global_total : c->total;
}

static void print_counts(struct printer *p, const struct op_row *row, size_t column, uint64_t *sum)
{
	uint64_t count = op_count(&row->counts, column), total = total_of(p, column);
	double percent = percent_of(count, total);

	*sum += row->gone ? 0 : count;
	cell(p, COUNT_WIDTH, "%" PRIu64, op_samples(p->table, column, count));
	if (p->layout->accumulated)
		cell(p, SUM_WIDTH, "%" PRIu64, op_samples(p->table, column, *sum));
	cell(p, COUNT_WIDTH, "%s", row->gone ? "---" : percent_text(percent, false).text);
	if (p->layout->accumulated)
		cell(p, SUM_PERCENT_WIDTH, "%s", percent_text(percent_of(*sum, total), false).text);
	if (p->layout->difference)
		cell(p, CHANGE_WIDTH, "%s",
		     row->gone ?
			     "---" :
		     row->old_share > 0 ?
			     percent_text(100 * (percent - row->old_share) / row->old_share, true)
				     .text :
			     "+++");
}

static void print_details(struct printer *p, const struct op_row *row)
{
	vec_for_each(detail, &row->details) {
		p->padding = 2;
		address_cell(p, detail->place.address);
		for (size_t i = 0; i < p->table->columns.len; i++) {
			count_cells(p, i, op_count(&detail->counts, i),
				    p->layout->global_percent ? total_of(p, i) :
								op_count(&row->counts, i));
		}
		line_cell(p, &detail->place);
		end_line(p);
	}
}

void op_print_symbols(const struct op_table *table, const struct op_layout *layout, FILE *out)
{
	struct printer p = { table, layout, out, table->has_images, table->has_apps, 0 };
	_cleanup_free_ uint64_t *sums = xcalloc(table->columns.len, sizeof(*sums));

	print_titles(&p, table->columns.len);
	vec_for_each(row, &table->rows) {
		if (!op_is_shown(table, layout, &row->counts))
			continue;
		address_cell(&p, row->place.address);
		for (size_t i = 0; i < table->columns.len; i++)
			print_counts(&p, row, i, &sums[i]);
		line_cell(&p, &row->place);
		name_cells(&p, &row->key, "");
		print_details(&p, row);
	}
}

static int compare_groups(const void *a, const void *b)
{
	const struct op_group *x = a, *y = b;

	return COMPARE(op_count(&y->counts, 0), op_count(&x->counts, 0)) ?: strcmp(x->key, y->key);
}

static void print_image_titles(const struct printer *p, const char *indent)
{
	const struct op_table *table = p->table;

	fputs(indent, p->out);
	vec_for_each(column, &table->columns) {
		const struct event_info *event = event_of(table, column);
		bool one_event = table->columns.items->key.event ==
				 vec_last(&table->columns)->key.event;
		_cleanup_free_ char *name = text_printable(event->name);
		_cleanup_free_ char *title = one_event && column->key.tid != NO_VALUE ?
						     xasprintf("tid:%" PRIu64, column->key.tid) :
					     one_event && column->key.cpu != NO_VALUE ?
						     xasprintf("cpu:%" PRIu64, column->key.cpu) :
						     xasprintf("%s:%" PRIu64, name, event->period);

		if (strlen(title) > TITLE_WIDTH)
			memcpy(title + TITLE_WIDTH - 3, "...", 4);
		fprintf(p->out, "%*s|", TITLE_WIDTH, title);
	}
	for (int line = 0; line < 2; line++) {
		fprintf(p->out, "\n%s", indent);
		for (size_t i = 0; i < table->columns.len; i++)
			fputs(line ? "------------------" : "  samples|      %|", p->out);
	}
	putc('\n', p->out);
}

/* Percentages are of @within, if that is set. */
static void print_image(const struct printer *p, const struct op_group *sum,
			const op_counts *within)
{
	_cleanup_free_ char *name = path_text(p, sum->key);

	fputs(within ? "\t" : "", p->out);
	for (size_t i = 0; i < p->table->columns.len; i++)
		fprintf(p->out, "%*" PRIu64 " %s ", COUNT_WIDTH,
			op_samples(p->table, i, op_count(&sum->counts, i)),
			percent_text(percent_of(op_count(&sum->counts, i),
						within && !p->layout->global_percent ?
							op_count(within, i) :
							total_of(p, i)),
				     false)
				.text);
	fprintf(p->out, "%s\n", name);
}

void op_print_images(const struct op_table *table, const struct op_layout *layout, FILE *out)
{
	const struct printer p = { table, layout, out, .padding = 0 };
	_cleanup_(op_groups_deinit) op_groups apps = {};

	if (!layout->no_header) {
		print_header(&p, table->columns.len);
		print_image_titles(&p, "");
	}
	vec_for_each(row, &table->rows)
		op_groups_add(&apps, row->key.app, row);
	vec_sort(&apps, compare_groups);
	vec_for_each(app, &apps) {
		_cleanup_(op_groups_deinit) op_groups images = {};

		if (!op_is_shown(table, layout, &app->counts))
			continue;
		print_image(&p, app, NULL);
		vec_for_each(row, &app->rows)
			op_groups_add(&images, (*row)->key.image, *row);
		vec_sort(&images, compare_groups);
		if (images.len == 1 && images.items->key == app->key)
			continue;
		if (!layout->no_header)
			print_image_titles(&p, "\t");
		vec_for_each(image, &images)
			print_image(&p, image, &app->counts);
	}
}

struct call_printer {
	struct printer p;
	struct call_graph graph;
	op_starts starts;
};

static void print_call(struct call_printer *c, const struct graph_function *function,
		       uint64_t count, uint64_t total, const char *suffix)
{
	struct profile *profile = c->p.table->profile;
	struct op_key key = { .image = profile_image_label(profile, &function->facts),
			      .symbol = profile_string(profile, function->facts.of[FIELD_SYMBOL]) };
	struct op_place place =
		op_start_of(profile, &c->starts, key.image, key.symbol, c->p.layout->lines);

	address_cell(&c->p, place.address);
	count_cells(&c->p, 0, count, total);
	line_cell(&c->p, &place);
	name_cells(&c->p, &key, suffix);
}

static void print_rule(FILE *out)
{
	for (int i = 0; i < RULE_WIDTH; i++)
		putc('-', out);
	putc('\n', out);
}

static void print_block(struct call_printer *c, const struct graph_function *function,
			uint64_t total)
{
	const struct graph_function *all = c->graph.functions.items;
	uint64_t above = 0, below = function->self.weight;

	vec_for_each(call, &function->callers)
		above += (*call)->amount.weight;
	vec_for_each(call, &function->callees)
		below += (*call)->amount.weight;
	for (size_t i = function->callers.len; i--;) {
		const struct call *call = function->callers.items[i];

		c->p.padding = 2;
		print_call(c, &all[call->key.caller], call->amount.weight, above, "");
	}
	print_call(c, function, function->self.weight, total, "");
	c->p.padding = 2;
	print_call(c, function, function->self.weight, below, " [self]");
	vec_for_each(call, &function->callees) {
		c->p.padding = 2;
		print_call(c, &all[(*call)->key.callee], (*call)->amount.weight, below, "");
	}
	print_rule(c->p.out);
}

static int compare_by_self(const void *a, const void *b)
{
	const struct graph_function *x = *(const struct graph_function *const *)a,
				    *y = *(const struct graph_function *const *)b;

	return COMPARE(y->self.weight, x->self.weight) ?: COMPARE(x, y);
}

/* An application's callers count too, though they may be in images that have no samples. */
static bool has_block(const struct op_table *table, const struct op_request *request,
		      const struct graph_function *function)
{
	const char *image = profile_image_label(table->profile, &function->facts),
		   *symbol = profile_string(table->profile, function->facts.of[FIELD_SYMBOL]);
	bool narrowed = request->libraries.len || request->excluded_images.len ||
			request->own_image_only || (request->images.len && function->self.weight);

	return (!narrowed || hash_find(&table->images, image)) &&
	       (!request->symbols.len || op_symbol_matches(&request->symbols, symbol)) &&
	       !op_symbol_matches(&request->excluded_symbols, symbol);
}

struct error *op_print_calls(const struct op_table *table, const struct op_request *request,
			     const struct op_layout *layout, FILE *out)
{
	struct call_printer c = { { table, layout, out, .has_images = true }, .starts = {} };
	struct profile *profile = table->profile;
	uint64_t event = table->columns.items->key.event,
		 total = table->result.events.items[event].weight;

	for (size_t i = 0;
	     (request->images.len || request->excluded_images.len) && i < table->processes.len; i++)
		filter_allow(&profile->filter, FIELD_PROCESS, table->processes.items[i].key);
	struct error *err = call_graph_build(profile, &c.graph);

	if (!err) {
		total = layout->global_percent ? total : c.graph.result.events.items[event].weight;
		op_find_starts(profile, &c.starts);
		print_titles(&c.p, 1);
		print_rule(out);
		vec_sort(&c.graph.shown, compare_by_self);
	}
	for (size_t i = 0; !err && i < c.graph.shown.len; i++) {
		const struct graph_function *function = c.graph.shown.items[i];

		if (function->key.event == event &&
		    percent_of(function->self.weight, total) >= layout->threshold &&
		    has_block(table, request, function))
			print_block(&c, function, total);
	}
	hash_deinit(&c.starts);
	call_graph_deinit(&c.graph);
	return err;
}
