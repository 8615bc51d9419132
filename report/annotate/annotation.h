/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A function's source and instructions, line by line, with the samples of each event on them. */
#ifndef OVPROF_REPORT_ANNOTATE_ANNOTATION_H
#define OVPROF_REPORT_ANNOTATE_ANNOTATION_H

#include "report/annotate/source_files.h"
#include "report/query/query.h"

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
	LINE_INSTRUCTION,
	LINE_FOLD, /* cold lines that are hidden, with the sum of their samples */
};

struct annotated_line {
	enum line_kind kind;
	uint64_t number;  /* a line number, an address, or the number of folded lines */
	const char *text; /* or NULL */
	size_t amounts;	  /* its first position in the annotation's `amounts` */
};

struct line_amount {
	uint64_t samples, weight;
};

struct annotation {
	struct facts facts; /* its domain, image and symbol */
	const struct result *result;
	VEC(struct annotated_line) lines;
	VEC(struct line_amount) amounts; /* one for each event; the function's totals come first */
	struct arena texts;
};

typedef void annotation_fn(const struct annotation *annotation, void *data);

/*
 * Calls @fn for each function, the hottest first. Missing source or code is reported in the
 * profile's notes.
 */
struct error *annotate(struct profile *profile, const struct annotate_options *options,
		       annotation_fn *fn, void *data);

#endif
