// SPDX-License-Identifier: GPL-2.0-or-later
/* The text output of `ovprof count`. */
#include <math.h>

#include "base/text/format.h"
#include "report/formats/format.h"

static void add_number(struct text_table *table, double value, const char *unit)
{
	if (isnan(value))
		text_table_blanks(table, 1);
	else
		text_table_cell(table, STYLE_PLAIN, "%s%s", format_amount(value).text, unit);
}

static void add_column(struct text_table *table, bool shown, enum column_kind kind,
		       const char *heading, word_list *headings)
{
	if (shown) {
		text_table_column(table, kind);
		vec_push(headings, heading);
	}
}

static void print_regions(const struct count_view *view)
{
	static const char *const headings[] = { "cpu",	   "region", "event",  "passes",
						"minimum", "mean",   "maximum" };
	size_t first = view->regions->items->cpu == UNKNOWN;
	struct text_table table = {};

	for (size_t i = first; i < ARRAY_SIZE(headings); i++)
		text_table_column(&table, i == 1 || i == 2 ? COLUMN_TEXT : COLUMN_NUMBER);
	for (size_t i = first; i < ARRAY_SIZE(headings); i++)
		text_table_text(&table, STYLE_BOLD, headings[i]);
	vec_for_each(count, view->regions) {
		if (count->cpu != UNKNOWN)
			text_table_cell(&table, STYLE_PLAIN, "%d", count->cpu);
		text_table_text(&table, STYLE_PLAIN, count->region);
		text_table_text(&table, STYLE_PLAIN, view->events[count->event].name);
		text_table_text(&table, STYLE_PLAIN, format_count(count->passes).text);
		text_table_text(&table, STYLE_PLAIN, format_count(count->least).text);
		add_number(&table, region_mean(count), "");
		text_table_text(&table, STYLE_PLAIN, format_count(count->most).text);
	}
	fputs("\nEach pass through a region:\n", view->terminal.out);
	text_table_finish(&table, &view->terminal);
}

void print_text_counts(const struct count_view *view, const count_rows *rows)
{
	_cleanup_vec_ word_list headings = {};
	struct text_table table = {};
	bool cpus = false, pmus = false, cycles = false, shared = false, shares = false;
	int64_t time = 0;

	vec_for_each(row, rows) {
		cpus |= row->cpu != UNKNOWN;
		pmus |= row->pmu != NULL;
		cycles |= !isnan(row->per_million_cycles);
		shares |= !isnan(row->time_percent);
		shared |= row->counted < 100;
		time = row->time;
	}
	if (view->runs > 1)
		fprintf(view->terminal.out, "The mean of %zu runs, in %s each:\n", view->runs,
			format_duration(time).text);
	else
		fprintf(view->terminal.out, "%s%s %s:\n", view->continues ? "\n" : "",
			view->intervals ? "Up to" : "In", format_duration(time).text);
	add_column(&table, cpus, COLUMN_NUMBER, "cpu", &headings);
	add_column(&table, pmus, COLUMN_WORD, "pmu", &headings);
	add_column(&table, true, COLUMN_TEXT, "event", &headings);
	add_column(&table, true, COLUMN_NUMBER, "count", &headings);
	add_column(&table, view->runs > 1, COLUMN_NUMBER, "stddev", &headings);
	add_column(&table, true, COLUMN_NUMBER, "a second", &headings);
	add_column(&table, cycles, COLUMN_NUMBER, "a Mcycle", &headings);
	add_column(&table, shares, COLUMN_NUMBER, "of time", &headings);
	add_column(&table, shared, COLUMN_NUMBER, "counted", &headings);
	vec_for_each(heading, &headings)
		text_table_text(&table, STYLE_BOLD, *heading);
	vec_for_each(row, rows) {
		bool is_time = streq(row->unit, "ns");
		_cleanup_free_ char *unit =
			xasprintf(row->has_own_unit ? " %s" : "%.0s", row->unit);

		if (cpus)
			text_table_cell(&table, STYLE_PLAIN, "%d", row->cpu);
		if (pmus)
			text_table_text(&table, STYLE_PLAIN, row->pmu ?: "-");
		text_table_text(&table, STYLE_PLAIN, row->name);
		if (isnan(row->value))
			text_table_cell(&table, STYLE_DIM, "unknown");
		else
			add_number(&table, row->value / (is_time ? NS_PER_MS : 1),
				   is_time ? " ms" : unit);
		if (view->runs > 1 && row->value > 0)
			text_table_cell(&table, STYLE_PLAIN, "%.1f%%",
					100 * row->deviation / row->value);
		else if (view->runs > 1)
			text_table_blanks(&table, 1);
		add_number(&table, row->per_second / (is_time ? NS_PER_S : 1),
			   is_time ? " CPUs" : unit);
		if (cycles)
			add_number(&table, row->per_million_cycles, "");
		if (shares)
			add_number(&table, row->time_percent, "%");
		if (shared)
			add_number(&table, row->counted, "%");
	}
	text_table_finish(&table, &view->terminal);
	if (shared && !view->continues)
		fputs("Events that were counted under 100% of the time were multiplexed, and are scaled up.\n",
		      view->terminal.out);
	if (view->regions && view->regions->len)
		print_regions(view);
}
