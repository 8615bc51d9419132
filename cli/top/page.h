/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The pages of `top`. Each runs a query under the profile's filter, prints the result as text, and
 * says what each line stands for.
 */
#ifndef OVPROF_CLI_TOP_PAGE_H
#define OVPROF_CLI_TOP_PAGE_H

#include "cli/top/place.h"
#include "report/analysis/call_tree.h"
#include "report/formats/format.h"

enum fold {
	FOLD_NONE,
	FOLD_CLOSED,
	FOLD_OPEN, /* cold children still share one line */
	FOLD_ALL,
};

/* The branches of trees that the user has opened or closed. */
typedef HASH_TABLE(struct fold_entry {
	uint64_t key; /* a hash of the visit, and of the names on the path to the branch */
	enum fold fold;
}) fold_table;

/* A line of the tree. */
struct top_branch {
	uint64_t path;	   /* its key among the folds */
	size_t parent;	   /* a line, or NO_CURSOR */
	enum fold to_open; /* the fold that would show more */
	bool can_close;
};

/* What a line of a page stands for. */
struct top_target {
	struct top_values values;
	bool is_function;
	const char *name; /* in full, for a search. If NULL, the search uses the line's text. */
	struct top_branch branch;
};

struct top_sheet {
	string_list lines; /* safe to print, and with the table printer's escapes for styles */
	size_t heading;	   /* how many of the lines do not scroll */
	VEC(struct top_target) targets; /* for the first lines after the heading */
	size_t start;			/* where a new cursor goes */
	size_t first_callee;		/* a line, or 0 */
	bool search_failed;
	struct arena texts;
};

/* The last call graph and the last tree, which keys that only move within them reuse. */
struct page_cache {
	char *graph_key, *tree_key; /* what each was built for, or NULL */
	struct call_graph graph;
	struct call_tree tree;
};

struct page_context {
	const struct top_place *place;
	struct view view;
	struct top_sheet *sheet;
	struct page_cache *cache;
	const fold_table *folds;
	const struct annotate_options *annotate;
	char *text; /* what has been printed to the view, as of the last flush */
};

struct error *print_table_page(struct page_context *c);
struct error *print_calls_page(struct page_context *c);
struct error *print_tree_page(struct page_context *c);
struct error *print_code_page(struct page_context *c);

/* Helpers for the pages above. */
/* The columns for total, amount and self, and then @shown. */
void page_add_headings(struct page_context *c, struct text_table *table,
		       const struct event_info *event, const struct columns *shown);
/* Two cells: the percentage of the event, and the samples or the time. */
void page_add_amount(struct text_table *table, const struct event_total *event, uint64_t samples,
		     uint64_t weight);
/* The next line stands for the fields in @mask. With FIELD_SYMBOL, it stands for a function. */
struct top_target *page_add_target(struct page_context *c, const struct facts *facts,
				   uint64_t mask);
/* Whether @facts are those of the place's function. */
bool page_is_about(const struct page_context *c, const struct facts *facts);

void page_cache_clear(struct page_cache *cache);
void top_sheet_deinit(struct top_sheet *sheet);

#endif
