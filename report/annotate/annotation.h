/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A function's source and instructions, line by line, with the samples of each event on them.
 *
 * A line's total includes the code that is inlined or called there. Its self is its own code, and
 * any code that was inlined there from the system's headers, whose lines are not listed.
 */
#ifndef OVPROF_REPORT_ANNOTATE_ANNOTATION_H
#define OVPROF_REPORT_ANNOTATE_ANNOTATION_H

#include "report/analysis/call_graph.h"
#include "report/annotate/source_files.h"

enum annotation_view {
	VIEW_BOTH,
	VIEW_SOURCE,
	VIEW_ASM
};

#define USUAL_CONTEXT 3

struct annotate_options {
	double threshold; /* the smallest share that a function needs, in percent */
	enum annotation_view view;
	size_t functions; /* how many of the hottest functions to show */
	size_t context;	  /* lines to keep around a hot one; SIZE_MAX folds nothing */
	word_list source_paths;
	const char *root;
};

enum line_kind {
	LINE_FILE, /* the source lines that follow are of this file */
	LINE_SOURCE,
	LINE_HEADER, /* the line of a system header that the next instructions were inlined from */
	LINE_INSTRUCTION,
	LINE_FOLD, /* cold lines that are hidden, with the sum of their samples */
};

struct annotated_line {
	enum line_kind kind;
	uint64_t number;  /* a line number, an address, or the number of folded lines */
	const char *text; /* or NULL */
	size_t amounts;	  /* its first position in the annotation's `amounts` */
	const char *file; /* for a source line or an instruction, or NULL */
	uint32_t line;
};

struct line_amount {
	uint64_t samples, weight; /* self */
	struct amount total;
};

struct annotation {
	struct facts facts; /* its domain, image and symbol */
	bool is_inlined;
	const struct result *result;
	VEC(struct annotated_line) lines;
	VEC(struct annotated_line) hottest; /* a few source lines, by their totals */
	VEC(struct line_amount) amounts; /* one for each event; the function's totals come first */
	struct arena texts;
};

/* An event, with the function's total as its weight. A line's percentage is of that. */
static inline struct event_total annotation_event(const struct annotation *annotation, size_t event)
{
	return (struct event_total){ .info = annotation->result->events.items[event].info,
				     .weight = annotation->amounts.items[event].total.weight };
}

typedef void annotation_fn(const struct annotation *annotation, void *data);

/*
 * Calls @fn for each function, the hottest first; see function_set_find(). Missing source or code
 * is reported in the profile's notes.
 */
struct error *annotate(struct profile *profile, const struct annotate_options *options,
		       annotation_fn *fn, void *data);

#endif
