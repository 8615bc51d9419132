// SPDX-License-Identifier: GPL-2.0-or-later
/* The text output of `ovprof report`: a header that describes the recording, and then the rows. */
#include "base/text/escape.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "base/text/width.h"
#include "report/formats/format.h"
#include "symbols/names/function_name.h"

#define HOT_PERCENT 10.0
#define BAR_WIDTH 8
/* With more events than this side by side, only their percentages fit. */
#define MAX_EVENTS_WITH_COUNTS 2

char *text_cpu_times(struct profile *profile)
{
	struct cpu_times times = profile_cpu_times(profile);

	if (!times.total)
		return NULL;
	double percent = 100 / (double)times.total;

	return xasprintf("%.1f%% idle, %.1f%% irq, %.1f%% softirq; ovprof itself took %.1f%%",
			 (double)times.idle * percent, (double)times.irq * percent,
			 (double)times.softirq * percent, (double)times.own * percent);
}

/* The time between the runs of --repeat does not count. */
static int64_t recorded_time(const struct recording *r)
{
	int64_t whole = r->end_time - r->start_time, sum = 0;

	vec_for_each(run, &r->runs)
		sum = MIN(sum + run_length(&run->info), whole);
	return r->repeats > 1 ? sum : whole;
}

void print_text_header(const struct view *view, const struct result *result)
{
	struct profile *profile = view->profile;
	const struct recording *r = profile->recording;
	const struct run_info *run = r->runs.len ? &r->runs.items[0].info : &(struct run_info){};
	_cleanup_free_ char *losses = profile_describe_losses(profile);
	_cleanup_free_ char *hosts = profile_describe_hosts(profile);
	_cleanup_free_ char *title = xasprintf("%s: %s", r->path, run->target ?: "");
	_cleanup_free_ char *shown = text_printable(title);
	_cleanup_vec_ buffer line = {};

	if (view->bare)
		return;
	text_shorten(shown, view->terminal.width ?: MAX(80, text_width(r->path) * 4));
	fprintf(view->terminal.out, "%s\n", shown);
	buffer_printf(&line, "%s on %s, %s, ", format_time(r->start_time).text,
		      hosts ?: "an unknown host", format_duration(recorded_time(r)).text);
	if (r->repeats > 1)
		buffer_printf(&line, "%u runs, ", r->repeats);
	buffer_puts(&line, format_count_of(r->samples, "sample").text);
	if (result->events.len == 1)
		buffer_printf(&line, " of %s", result->events.items[0].info->name);
	buffer_printf(&line, ", %s", losses);
	if (profile_state(profile))
		buffer_printf(&line, "; %s", profile_state(profile));
	terminal_paragraph(&view->terminal, "", 0, buffer_string(&line));
	_cleanup_free_ char *cpus = text_cpu_times(profile);

	if (cpus)
		terminal_paragraph(&view->terminal, "CPUs: ", 6, cpus);
	if (profile->filter.text) {
		line.len = 0;
		buffer_puts(&line, profile->filter.text);
		if (!result->is_wider)
			buffer_printf(&line, " (%s, %.1f%%)",
				      format_count_of(result->samples, "sample").text,
				      result_percent_of_all(view->profile, result));
		terminal_paragraph(&view->terminal, "Filter: ", 8, buffer_string(&line));
	}
	fputs(r->samples ? "\n" :
	      r->counts.len && recording_only_counts(r) ?
			   "\nIt has counts and no samples: 'ovprof info' shows them.\n" :
			   "\nThere are no samples: the workload ran too briefly, or was idle.\n",
	      view->terminal.out);
}

/* One row of the table: the events' amounts for one set of keys. */
struct line {
	const struct row *first;
	double greatest; /* of its percentages */
	size_t amounts;	 /* where its rows by event start in `rows` */
};

struct layout {
	const struct view *view;
	const struct result *result;
	VEC(uint32_t) events; /* side by side; none if the event is a column */
	struct columns columns;
	bool counts, bars;
	bool mixed; /* one column of amounts has the rows of several events */
	VEC(struct line) lines;
	VEC(const struct row *) rows;
};

static int compare_lines(const void *a, const void *b)
{
	const struct line *x = a, *y = b;

	return COMPARE(x->first->facts.of[FIELD_TIME], y->first->facts.of[FIELD_TIME]) ?:
		       COMPARE(y->greatest, x->greatest)			       ?:
		       COMPARE(x->first, y->first);
}

static double row_percent(const struct result *result, const struct row *row)
{
	return row ? percent_of(row->weight, result->events.items[row->event].weight) : 0;
}

/* A lone domain says nothing beside a symbol. */
struct columns text_columns(const struct view *view)
{
	struct columns shown = {};

	for (size_t i = 0; i < view->columns.count; i++) {
		if (view->columns.list[i] != FIELD_DOMAIN ||
		    view->profile->recording->domains.len > 1 ||
		    !(view->columns.mask & BIT(FIELD_SYMBOL)))
			shown.list[shown.count++] = view->columns.list[i];
	}
	return shown;
}

enum column_kind text_column_kind(enum field field)
{
	return field == FIELD_SYMBOL ? COLUMN_NAME :
	       fields[field].is_text ? COLUMN_TEXT :
				       COLUMN_NUMBER;
}

static void lay_out(struct layout *l)
{
	const struct view *view = l->view;
	bool flat = view->columns.mask & BIT(FIELD_EVENT);

	for (size_t i = 0; i < l->result->events.len; i++) {
		if (!l->result->events.items[i].selected)
			continue;
		l->mixed = flat && l->events.len;
		if (!l->mixed)
			vec_push(&l->events, i);
	}
	l->counts = l->events.len <= MAX_EVENTS_WITH_COUNTS ||
		    (view->columns.mask & BIT(FIELD_TIME));
	l->bars = view->terminal.styled && l->events.len == 1;
	l->columns = text_columns(view);
	HASH_TABLE(struct { struct facts key; }) keys = {};

	vec_for_each(row, &l->result->rows) {
		size_t position = l->lines.len, column = 0;

		if (l->events.len > 1) {
			struct facts key = row->facts;

			key.of[FIELD_EVENT] = 0;
			position = hash_intern(&keys, key);
			while (l->events.items[column] != row->event)
				column++;
		}
		if (position == l->lines.len) {
			vec_push(&l->lines, { row, 0, l->rows.len });
			vec_extend_to(&l->rows, l->rows.len + l->events.len);
		}
		struct line *line = &l->lines.items[position];

		l->rows.items[line->amounts + column] = row;
		line->greatest = MAX(line->greatest, row_percent(l->result, row));
	}
	hash_deinit(&keys);
	/* The rows of one event are in order already. */
	if (l->events.len > 1 || l->mixed)
		vec_sort(&l->lines, compare_lines);
}

#define TIME_COLUMNS 2

/* Whether the event in @column also shows the total and the mean of its samples' durations. */
static bool shows_times(const struct layout *l, size_t column)
{
	return l->counts && !l->mixed &&
	       event_is_exits(l->result->events.items[l->events.items[column]].info);
}

static size_t count_cells(const struct layout *l, size_t column)
{
	return 1 + l->view->confidence + l->counts + TIME_COLUMNS * shows_times(l, column);
}

static void add_headings(const struct layout *l, struct text_table *table)
{
	for (size_t i = 0; i < l->events.len; i++) {
		for (size_t left = count_cells(l, i); left; left--)
			text_table_column(table, COLUMN_NUMBER);
	}
	if (l->bars)
		text_table_column(table, COLUMN_WORD);
	for (size_t i = 0; i < l->columns.count; i++)
		text_table_column(table, text_column_kind(l->columns.list[i]));
	vec_for_each(event, &l->events) {
		const struct event_info *info = l->result->events.items[*event].info;

		text_table_text(table, STYLE_BOLD, l->events.len > 1 ? info->name : "percent");
		if (l->view->confidence)
			text_table_cell(table, STYLE_BOLD, "95%% interval");
		if (shows_times(l, event - l->events.items)) {
			text_table_text(table, STYLE_BOLD, "exits");
			text_table_text(table, STYLE_BOLD, "time");
			text_table_text(table, STYLE_BOLD, "mean");
		} else if (l->counts) {
			text_table_text(table, STYLE_BOLD,
					event_is_wall_clock(info) && !l->mixed ? "time" :
					event_is_sampled(info)		       ? "samples" :
										 "count");
		}
	}
	text_table_blanks(table, l->bars);
	for (size_t i = 0; i < l->columns.count; i++)
		text_table_text(table, STYLE_BOLD, fields[l->columns.list[i]].name);
}

void text_add_percent(struct text_table *table, double percent)
{
	text_table_text(table, percent >= HOT_PERCENT ? STYLE_HOT : STYLE_PLAIN,
			format_percent(percent).text);
}

static void add_bar(struct text_table *table, double percent)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	_cleanup_vec_ buffer bar = {};

	for (int left = (int)(percent / 100 * BAR_WIDTH * 8 + 0.5); left > 0; left -= 8)
		buffer_puts(&bar, eighths[MIN(left, 8)]);
	text_table_text(table, STYLE_DIM, buffer_string(&bar));
}

char *text_short_name(const struct view *view, const struct facts *facts)
{
	const char *name = profile_string(view->profile, facts->of[FIELD_SYMBOL]) ?: "[unknown]";

	return view->full_names ? xstrdup(name) : function_name_shorten(name);
}

void text_add_field(const struct view *view, struct text_table *table, const struct facts *facts,
		    enum field field)
{
	char space[24];
	const char *text = profile_field_label(view->profile, facts, field, space);
	bool is_path = field == FIELD_IMAGE || field == FIELD_LINE;
	bool is_too_wide = text && field == FIELD_SYMBOL && view->terminal.width &&
			   strlen(text) > view->terminal.width / 2;
	_cleanup_free_ char *shortened = is_too_wide ? text_short_name(view, facts) : NULL;

	text = shortened ?: text;
	if (text && is_path && (view->columns.mask & BIT(FIELD_SYMBOL)))
		text = path_basename(text);
	text_table_text(table, text ? STYLE_PLAIN : STYLE_DIM,
			text			      ?:
				fields[field].is_text ? "[unknown]" :
							"-");
}

static void add_line(const struct layout *l, struct text_table *table, const struct line *line)
{
	for (size_t i = 0; i < l->events.len; i++) {
		const struct row *row = l->rows.items[line->amounts + i];

		if (!row) {
			text_table_cell(table, STYLE_DIM, "-");
			text_table_blanks(table, count_cells(l, i) - 1);
			continue;
		}
		text_add_percent(table, row_percent(l->result, row));
		if (l->view->confidence)
			text_table_cell(table, STYLE_DIM, "%.2f to %.2f%%",
					row_interval(l->result, row).low,
					row_interval(l->result, row).high);
		if (l->counts && event_is_wall_clock(l->result->events.items[row->event].info))
			text_table_text(table, STYLE_PLAIN, format_latency(row->weight).text);
		else if (l->counts)
			text_table_text(table, STYLE_PLAIN,
					format_count(row->samples ?: row->weight).text);
		if (shows_times(l, i)) {
			text_table_text(table, STYLE_PLAIN, format_latency(row->weight).text);
			text_table_text(table, STYLE_PLAIN,
					format_latency(row->weight / MAX(row->samples, 1)).text);
		}
	}
	if (l->bars)
		add_bar(table, line->greatest);
	for (size_t i = 0; i < l->columns.count; i++) {
		if (l->columns.list[i] == FIELD_COMMAND)
			text_add_command(l->view, table, l->result, &line->first->facts);
		else
			text_add_field(l->view, table, &line->first->facts, l->columns.list[i]);
	}
}

void print_event_heading(const struct view *view, const struct result *result, uint32_t event,
			 bool is_first)
{
	if (result->events.len > 1)
		terminal_paragraph(&view->terminal, is_first ? "Event: " : "\nEvent: ", 0,
				   result->events.items[event].info->name);
}

void print_left_out(const struct view *view, size_t count)
{
	if (count && !view->bare)
		fprintf(view->terminal.out, "\n%s more %s left out; '--limit all' shows them.\n",
			format_count(count).text, count == 1 ? "row is" : "rows are");
}

static void print_rows(const struct view *view, const struct result *result)
{
	struct layout l = { .view = view, .result = result };
	struct text_table table = {};
	size_t shown = 0, taken = 0;

	print_text_header(view, result);
	if (!result->rows.len)
		return;
	lay_out(&l);
	add_headings(&l, &table);
	vec_for_each(line, &l.lines) {
		if (view_limits_intervals(view) && line > l.lines.items &&
		    line->first->facts.of[FIELD_TIME] != line[-1].first->facts.of[FIELD_TIME])
			taken = 0;
		if (taken < view->limit && line->greatest >= view->threshold) {
			add_line(&l, &table, line);
			taken++;
			shown++;
		}
	}
	text_table_finish(&table, &view->terminal);
	print_left_out(view, l.lines.len - shown);
	vec_deinit(&l.events);
	vec_deinit(&l.lines);
	vec_deinit(&l.rows);
}

const struct format text_format = {
	.name = "text",
	.rows = print_rows,
	.graph = print_text_graph,
	.tree = print_text_tree,
	.annotate = print_text_annotations,
	.summary = print_text_summary,
	.counts = print_text_counts,
	.diff = print_text_diff,
	.table = print_text_query,
};
