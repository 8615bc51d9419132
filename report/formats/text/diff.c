// SPDX-License-Identifier: GPL-2.0-or-later
/* The text output of `ovprof diff`. */
#include <math.h>

#include "base/text/escape.h"
#include "base/text/format.h"
#include "report/formats/format.h"

#define NOISE_SHOWN 5

static void print_side(const struct view *view, const char *label, struct profile *profile,
		       size_t runs)
{
	const struct recording *r = profile->recording;
	struct span span = profile_span(profile);
	_cleanup_free_ char *losses = profile_describe_losses(profile);
	_cleanup_free_ char *repeats = runs > 1 ? xasprintf("the mean of %zu runs of ", runs) :
						  NULL;
	_cleanup_free_ char *text =
		xasprintf("%s%s%s, %s, %s%s, %s%s%s", r->path, profile->filter.text ? " " : "",
			  profile->filter.text ?: "", format_time(span.start).text, repeats ?: "",
			  format_duration(span.length / (int64_t)runs).text, losses,
			  profile_state(profile) ? "; " : "", profile_state(profile) ?: "");

	terminal_paragraph(&view->terminal, label, 5, text);
}

static void add_value(struct text_table *table, const struct diff *diff,
		      const struct diff_event *event, double value)
{
	if (diff->options.normalize && !diff->of_counts)
		text_table_cell(table, STYLE_PLAIN, "%.2f%%", value);
	else if (streq(event->unit, "ns") && value > 0 && value < 10 * NS_PER_MS)
		text_table_cell(table, STYLE_PLAIN, "%.2f ms", value / NS_PER_MS);
	else if (streq(event->unit, "ns"))
		text_table_text(table, STYLE_PLAIN,
				value > 0 ? format_duration((int64_t)value).text : "0");
	else
		text_table_text(table, STYLE_PLAIN, format_amount(value).text);
}

/* A single count is exact. */
static bool has_intervals(const struct diff *diff)
{
	return !diff->of_counts || diff_knows_spread(diff);
}

static const char *noise_name(const struct diff *diff)
{
	return diff_knows_spread(diff) ? "the spread between runs" : "sampling noise";
}

static void add_change(struct text_table *table, const struct diff *diff,
		       const struct diff_row *row)
{
	enum cell_style style = row->verdict == CHANGE_MORE ? STYLE_HOT :
				row->verdict		    ? STYLE_BOLD :
							      STYLE_DIM;
	double percent = diff_percent(row, row->change);

	if (isnan(percent))
		text_table_text(table, style, row->change > 0 ? "new" : "-");
	else
		text_table_cell(table, style, "%+.1f%%", percent);
	if (has_intervals(diff) && isnan(percent))
		text_table_blanks(table, 1);
	else if (has_intervals(diff))
		text_table_cell(table, STYLE_DIM, "%+.1f to %+.1f%%",
				MAX(diff_percent(row, row->interval.low), -100),
				diff_percent(row, row->interval.high));
}

static void add_row(const struct view *view, struct text_table *table,
		    const struct columns *columns, const struct diff *diff,
		    const struct diff_row *row)
{
	const struct diff_event *event = &diff->events.items[row->event];

	add_value(table, diff, event, row->of[SIDE_OLD].value);
	add_value(table, diff, event, row->of[SIDE_NEW].value);
	add_change(table, diff, row);
	if (diff->options.fail_above >= 0)
		text_table_text(table, STYLE_HOT, row->fails ? "FAIL" : "");
	for (size_t i = 0; i < columns->count; i++) {
		if (diff->of_counts)
			text_table_cell(table, STYLE_PLAIN, "%s%s%s", event->info[SIDE_NEW]->name,
					diff->options.normalize ? ", " : "",
					diff->options.normalize ? event->unit : "");
		else if (row->is_total)
			text_table_text(table, STYLE_BOLD,
					i + 1 == columns->count ? "(total)" : "");
		else
			text_add_field(view, table, &row->facts, columns->list[i]);
	}
}

static void begin_table(struct text_table *table, const struct columns *columns,
			const struct diff *diff)
{
	static const char *const headings[] = { "old", "new", "change", "95% interval" };
	size_t numbers = ARRAY_SIZE(headings) - !has_intervals(diff);
	bool gated = diff->options.fail_above >= 0;

	for (size_t i = 0; i < numbers + gated + columns->count; i++)
		text_table_column(table, i < numbers + gated ? COLUMN_NUMBER : COLUMN_TEXT);
	for (size_t i = 0; i < numbers; i++)
		text_table_text(table, STYLE_BOLD, headings[i]);
	text_table_blanks(table, gated);
	for (size_t i = 0; i < columns->count; i++)
		text_table_text(table, STYLE_BOLD, fields[columns->list[i]].name);
}

/* Prints those of an event's rows that are noise, or those that are not. Returns how many there
 * are. */
static size_t print_rows(const struct view *view, const struct diff *diff, uint32_t event,
			 bool noise)
{
	struct columns columns = text_columns(view);
	struct text_table table = {};
	size_t count = 0, limit = noise && view->limit != SIZE_MAX ? MIN(view->limit, NOISE_SHOWN) :
								     view->limit;

	vec_for_each(row, &diff->rows) {
		bool is_noise = !row->verdict && !row->is_total;

		if (row->event != event || is_noise != noise ||
		    (row->is_total && diff->options.normalize))
			continue;
		if (!table.columns.len) {
			if (noise)
				fprintf(view->terminal.out, "\nWithin %s:\n", noise_name(diff));
			begin_table(&table, &columns, diff);
		}
		if (row->is_total || count++ < limit || row->fails)
			add_row(view, &table, &columns, diff, row);
	}
	text_table_finish(&table, &view->terminal);
	if (count > limit)
		fprintf(view->terminal.out, "%s more; '--limit all' shows them.\n",
			format_count(count - limit).text);
	return count;
}

static void print_counts(const struct view *view, const struct diff *diff)
{
	struct columns columns = { { FIELD_EVENT }, 1, BIT(FIELD_EVENT) };
	struct text_table table = {};

	putc('\n', view->terminal.out);
	begin_table(&table, &columns, diff);
	vec_for_each(row, &diff->rows)
		add_row(view, &table, &columns, diff, row);
	text_table_finish(&table, &view->terminal);
}

void print_text_diff(const struct view *view, const struct diff *diff)
{
	print_side(view, "Old:", diff->sides[SIDE_OLD], diff->runs[SIDE_OLD]);
	print_side(view, "New:", diff->sides[SIDE_NEW], diff->runs[SIDE_NEW]);
	if (diff->of_counts)
		print_counts(view, diff);
	for (uint32_t i = 0; !diff->of_counts && i < diff->events.len; i++) {
		const struct diff_event *event = &diff->events.items[i];
		_cleanup_free_ char *name = text_printable(event->info[SIDE_NEW]->name);

		fprintf(view->terminal.out, "\n%s: %s, then %s\n", name,
			format_count_of(event->total.samples[SIDE_OLD], "sample").text,
			format_count(event->total.samples[SIDE_NEW]).text);
		if (!print_rows(view, diff, i, false))
			fprintf(view->terminal.out, "No row has changed by more than %s.\n",
				noise_name(diff));
		print_rows(view, diff, i, true);
	}
}
