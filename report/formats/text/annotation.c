// SPDX-License-Identifier: GPL-2.0-or-later
/* The text output of `ovprof annotate`. */
#include <inttypes.h>

#include "base/text/format.h"
#include "base/text/split.h"
#include "report/formats/format.h"

#define HOT_PERCENT 10.0

static void print_title(const struct view *view, const struct annotation *a)
{
	const struct profile *profile = view->profile;
	const char *domain = profile_string(profile, a->facts.of[FIELD_DOMAIN]);
	_cleanup_vec_ buffer text = {};

	buffer_printf(&text, "%s in %s",
		      profile_string(profile, a->facts.of[FIELD_SYMBOL]) ?: "[unknown]",
		      path_basename(profile_image_label(view->profile, &a->facts)));
	if (profile->recording->domains.len > 1)
		buffer_printf(&text, " of %s", domain);
	for (size_t i = 0, shown = 0; i < a->result->events.len; i++) {
		const struct event_total *event = &a->result->events.items[i];

		if (event->weight && !view->narrowed)
			buffer_printf(&text, "%s%.2f%% of %s", shown++ ? ", " : ": ",
				      percent_of(a->amounts.items[i].weight, event->weight),
				      event->info->name);
	}
	terminal_paragraph(&view->terminal, "", 0, buffer_string(&text));
}

static void add_amounts(struct text_table *table, const struct annotation *a,
			const struct annotated_line *line)
{
	for (size_t i = 0; i < a->result->events.len; i++) {
		const struct event_total *event = &a->result->events.items[i];
		const struct line_amount *amount = line ? &a->amounts.items[line->amounts + i] :
							  NULL;
		double percent = amount ? percent_of(amount->weight, a->amounts.items[i].weight) :
					  0;
		bool sampled = event_is_sampled(event->info);

		if (!event->weight)
			continue;
		if (!line) {
			text_table_text(table, STYLE_BOLD,
					a->result->events.len > 1 ? event->info->name : "percent");
			text_table_text(table, STYLE_BOLD, sampled ? "samples" : "count");
		} else if (amount->weight) {
			text_table_cell(table, percent >= HOT_PERCENT ? STYLE_HOT : STYLE_PLAIN,
					"%.2f%%", percent);
			text_table_text(
				table, STYLE_PLAIN,
				format_count(sampled ? amount->samples : amount->weight).text);
		} else {
			text_table_blanks(table, 2);
		}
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
	bool has_source = false;

	if (view->bare)
		putc('\n', view->terminal.out);
	print_text_header(view, a->result);
	view->bare = true;
	print_title(view, a);
	vec_for_each(event, &a->result->events) {
		for (int i = 0; event->weight && i < 2; i++)
			text_table_column(&table, COLUMN_NUMBER);
	}
	text_table_column(&table, COLUMN_NUMBER);
	text_table_column(&table, COLUMN_CODE);
	add_amounts(&table, a, NULL);
	text_table_blanks(&table, 2);
	vec_for_each(line, &a->lines) {
		has_source |= line->kind == LINE_SOURCE;
		add_amounts(&table, a, line);
		add_line(&table, line, has_source);
	}
	text_table_finish(&table, &view->terminal);
}
