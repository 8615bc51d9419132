/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Output formats. Each is one file, and one row in format.c. */
#ifndef OVPROF_REPORT_FORMATS_FORMAT_H
#define OVPROF_REPORT_FORMATS_FORMAT_H

#include "report/analysis/call_graph.h"
#include "report/analysis/call_tree.h"
#include "report/analysis/counts.h"
#include "report/analysis/diff.h"
#include "report/analysis/gaps.h"
#include "report/analysis/summary.h"
#include "report/annotate/annotation.h"
#include "report/formats/text/table.h"

struct user_query;

/* What to show, and where. */
struct view {
	struct profile *profile;
	struct terminal terminal;
	struct columns columns;
	size_t limit;	  /* the most rows to show */
	double threshold; /* the smallest share to show, in percent */
	int64_t interval; /* for --by time */
	bool confidence;  /* show each share's confidence interval */
	bool totals_only; /* a call graph without callers and callees */
	bool full_names;  /* never shorten template arguments */
	bool bare;	  /* text with nothing above or below its table */
	bool narrowed;	  /* limited to one function, so its share is not shown */
};

/* With --by time and another key, the limit is for each interval. */
static inline bool view_limits_intervals(const struct view *view)
{
	return (view->columns.mask & BIT(FIELD_TIME)) &&
	       (view->columns.mask & ~(BIT(FIELD_TIME) | BIT(FIELD_EVENT)));
}

struct count_view {
	struct terminal terminal;
	bool intervals;
	size_t runs;		      /* if it is not 0, the rows are the means of so many runs */
	bool continues;		      /* rows of an earlier interval have been printed */
	const region_counts *regions; /* or NULL */
	const struct event_info *events; /* which `regions` refer to */
};

/* An operation that the format does not support is NULL. */
struct format {
	const char *name;
	void (*rows)(const struct view *view, const struct result *result);
	void (*graph)(const struct view *view, const struct call_graph *graph);
	void (*summary)(const struct view *view, const struct summary *summary);
	void (*counts)(const struct count_view *view, const count_rows *rows);
	void (*diff)(const struct view *view, const struct diff *diff);
	struct error *(*export)(struct profile *profile, FILE *out);
	void (*tree)(const struct view *view, const struct call_tree *tree);
	struct error *(*annotate)(struct view *view, const struct annotate_options *options);
	void (*table)(const struct view *view, struct user_query *query);
};

extern const struct format text_format, csv_format, json_format, folded_format, samples_format,
	pprof_format, callgrind_format, firefox_format, perf_script_format, html_format;

/*
 * Searches the formats of `export` if @for_export is set, and otherwise those of the other verbs. A
 * NULL @name gives the default.
 */
struct error *format_find(const char *name, bool for_export, const struct format **ret);

/* The parts of the text format that have files of their own. */
void print_text_graph(const struct view *view, const struct call_graph *graph);
void print_text_tree(const struct view *view, const struct call_tree *tree);
void print_text_counts(const struct count_view *view, const count_rows *rows);
void print_text_summary(const struct view *view, const struct summary *summary);

void print_text_query(const struct view *view, struct user_query *query);
void print_text_diff(const struct view *view, const struct diff *diff);
/*
 * An annotation_fn whose data is a struct view. It sets view->bare, so that only the first function
 * gets a header.
 */
void print_text_annotation(const struct annotation *annotation, void *view);
struct error *print_text_annotations(struct view *view, const struct annotate_options *options);

/* Helpers for the parts above. */
/* How the CPUs spent a whole-system recording, or NULL. The caller frees it. */
char *text_cpu_times(struct profile *profile);
void print_text_header(const struct view *view, const struct result *result);
struct columns text_columns(const struct view *view);
enum column_kind text_column_kind(enum field field);
void text_add_field(const struct view *view, struct text_table *table, const struct facts *facts,
		    enum field field);
void text_add_percent(struct text_table *table, double percent);
/* A function's name, with long template arguments shortened. The caller frees it. */
char *text_short_name(const struct view *view, const struct facts *facts);
/* If the result has several events, prints the name of @event. @is_first omits the empty line. */
void print_event_heading(const struct view *view, const struct result *result, uint32_t event,
			 bool is_first);
void print_left_out(const struct view *view, size_t count);
/* For FIELD_COMMAND in a row of @result. On a terminal, it leaves out what the rows share. */
void text_add_command(const struct view *view, struct text_table *table,
		      const struct result *result, const struct facts *facts);

/*
 * For the formats of `export`. Runs a query by stack, and explains an empty or incomplete result.
 */
struct error *export_query(struct profile *profile, uint64_t by, struct result *ret);
/*
 * Two names for each event, one for its samples and one for their weight. They contain only
 * letters, digits and underscores.
 */
void export_event_names(const struct result *result, string_list *ret);
/* The root of a stack: its process, or GUEST/PROCESS in a guest. The caller frees it. */
char *export_root_name(struct profile *profile, const struct facts *facts);

#endif
