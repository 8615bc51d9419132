// SPDX-License-Identifier: GPL-2.0-or-later
/* The text output of `ovprof annotate`. */
#include <inttypes.h>

#include "base/text/format.h"
#include "base/text/split.h"
#include "report/formats/format.h"

#define LINES_ON_SCREEN 20

static bool has_calls(const struct annotation *a, size_t amounts)
{
	for (size_t i = 0; i < a->result->events.len; i++) {
		if (a->amounts.items[amounts + i].total.weight !=
		    a->amounts.items[amounts + i].weight)
			return true;
	}
	return false;
}

static void print_title(const struct view *view, const struct annotation *a)
{
	const struct profile *profile = view->profile;
	const char *domain = profile_string(profile, a->facts.of[FIELD_DOMAIN]);
	_cleanup_free_ char *name = text_short_name(view, &a->facts);
	_cleanup_vec_ buffer text = {};

	buffer_printf(&text, "%s%s in %s", name, a->is_inlined ? " (inlined)" : "",
		      path_basename(profile_image_label(view->profile, &a->facts)));
	if (profile->recording->domains.len > 1)
		buffer_printf(&text, " of %s", domain);
	for (size_t i = 0, shown = 0; i < a->result->events.len; i++) {
		const struct event_total *event = &a->result->events.items[i];
		const struct line_amount *amount = &a->amounts.items[i];

		if (!event->weight || view->narrowed)
			continue;
		buffer_printf(&text, "%s%.2f%% of %s", shown++ ? ", " : ": ",
			      percent_of(amount->weight, event->weight), event->info->name);
		if (amount->total.weight != amount->weight)
			buffer_printf(&text, " (%.2f%% with its calls)",
				      percent_of(amount->total.weight, event->weight));
	}
	terminal_paragraph(&view->terminal, "", 0, buffer_string(&text));
}

static const char *without_indent(const char *text)
{
	return text + strspn(text, " ");
}

/* A listing that is longer than a screen starts with its answer. */
static void print_hottest(const struct view *view, const struct annotation *a)
{
	struct text_table table = {};

	if (a->lines.len <= LINES_ON_SCREEN || !a->hottest.len)
		return;
	text_table_column(&table, COLUMN_TEXT);
	vec_for_each(event, &a->result->events) {
		if (event->weight)
			text_table_column(&table, COLUMN_NUMBER);
	}
	text_table_column(&table, COLUMN_CODE);
	text_table_text(&table, STYLE_BOLD, "hottest lines");
	vec_for_each(event, &a->result->events) {
		if (event->weight)
			text_table_text(&table, STYLE_BOLD,
					a->result->events.len > 1 ? event->info->name : "total");
	}
	text_table_blanks(&table, 1);
	vec_for_each(line, &a->hottest) {
		const struct line_amount *amounts = a->amounts.items;

		text_table_cell(&table, STYLE_PLAIN, "%s:%u", path_basename(line->file),
				line->line);
		for (size_t i = 0; i < a->result->events.len; i++) {
			if (a->result->events.items[i].weight)
				text_add_percent(&table,
						 percent_of(amounts[line->amounts + i].total.weight,
							    amounts[i].total.weight));
		}
		text_table_text(&table, STYLE_PLAIN, without_indent(line->text));
	}
	putc('\n', view->terminal.out);
	text_table_finish(&table, &view->terminal);
	putc('\n', view->terminal.out);
}

static void add_headings(struct text_table *table, const struct annotation *a, bool totals)
{
	vec_for_each(event, &a->result->events) {
		for (int i = 0; event->weight && i < 2 + totals; i++)
			text_table_column(table, COLUMN_NUMBER);
	}
	text_table_column(table, COLUMN_NUMBER);
	text_table_column(table, COLUMN_CODE);
	vec_for_each(event, &a->result->events) {
		if (!event->weight)
			continue;
		text_table_text(table, STYLE_BOLD,
				a->result->events.len > 1 ? event->info->name :
				totals			  ? "self" :
							    "percent");
		text_table_text(table, STYLE_BOLD,
				event_is_wall_clock(event->info) ? "time" :
				event_is_sampled(event->info)	 ? "samples" :
								   "count");
		if (totals)
			text_table_text(table, STYLE_BOLD, "total");
	}
	text_table_blanks(table, 2);
}

static struct short_text format_self(const struct event_info *event,
				     const struct line_amount *amount)
{
	if (event_is_wall_clock(event))
		return format_latency(amount->weight);
	return format_count(event_is_sampled(event) ? amount->samples : amount->weight);
}

static void add_amounts(struct text_table *table, const struct annotation *a,
			const struct annotated_line *line, bool totals)
{
	for (size_t i = 0; i < a->result->events.len; i++) {
		const struct event_total *event = &a->result->events.items[i];
		const struct line_amount *amount = &a->amounts.items[line->amounts + i];
		uint64_t whole = a->amounts.items[i].total.weight;

		if (!event->weight)
			continue;
		if (amount->weight) {
			text_add_percent(table, percent_of(amount->weight, whole));
			text_table_text(table, STYLE_PLAIN, format_self(event->info, amount).text);
		} else {
			text_table_text(table, STYLE_DIM, amount->total.weight ? "-" : "");
			text_table_blanks(table, 1);
		}
		if (totals && amount->total.weight)
			text_add_percent(table, percent_of(amount->total.weight, whole));
		else
			text_table_blanks(table, totals);
	}
}

static void add_line(struct text_table *table, const struct annotated_line *line, bool mixed)
{
	switch (line->kind) {
	case LINE_FILE:
		text_table_blanks(table, 1);
		text_table_text(table, STYLE_BOLD, line->text);
		break;
	case LINE_SOURCE:
		text_table_cell(table, STYLE_DIM, "%" PRIu64, line->number);
		text_table_text(table, STYLE_PLAIN, line->text);
		break;
	case LINE_HEADER:
		text_table_blanks(table, 1);
		text_table_cell(table, STYLE_DIM, "  %s:%u  %s", path_basename(line->file),
				line->line, without_indent(line->text));
		break;
	case LINE_INSTRUCTION:
		text_table_cell(table, STYLE_DIM, "%" PRIx64 ":", line->number);
		text_table_cell(table, mixed ? STYLE_CODE : STYLE_PLAIN, "%s%s",
				mixed && line->text ? "    " : "", line->text ?: "");
		break;
	case LINE_FOLD:
		text_table_cell(table, STYLE_DIM, "...");
		text_table_cell(table, STYLE_DIM, "%" PRIu64 " cold", line->number);
		break;
	}
}

void print_text_annotation(const struct annotation *a, void *data)
{
	struct view *view = data;
	struct text_table table = {};
	bool has_source = false, totals = false;

	if (view->bare)
		putc('\n', view->terminal.out);
	print_text_header(view, a->result);
	view->bare = true;
	print_title(view, a);
	print_hottest(view, a);
	vec_for_each(line, &a->lines)
		totals |= has_calls(a, line->amounts);
	add_headings(&table, a, totals);
	vec_for_each(line, &a->lines) {
		has_source |= line->kind == LINE_SOURCE;
		add_amounts(&table, a, line, totals);
		add_line(&table, line, has_source);
	}
	text_table_finish(&table, &view->terminal);
}

struct error *print_text_annotations(struct view *view, const struct annotate_options *options)
{
	return annotate(view->profile, options, print_text_annotation, view);
}
