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
	fprintf(view->terminal.out, "%s%s %s:\n", view->continues ? "\n" : "",
		view->intervals ? "Up to" : "In", format_duration(time).text);
	add_column(&table, cpus, COLUMN_NUMBER, "cpu", &headings);
	add_column(&table, pmus, COLUMN_WORD, "pmu", &headings);
	add_column(&table, true, COLUMN_TEXT, "event", &headings);
	add_column(&table, true, COLUMN_NUMBER, "count", &headings);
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
}
