/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `top` shows, as lines of text: a table of hot spots, or the callers or the code of one. */
#ifndef OVPROF_CLI_TOP_MODEL_H
#define OVPROF_CLI_TOP_MODEL_H

#include "report/formats/format.h"
#include "report/input.h"

enum top_page {
	PAGE_TABLE,
	PAGE_CALLERS,
	PAGE_CODE
};

/* The fields whose values the user can cycle through with a key. */
enum top_choice {
	CHOICE_EVENT,
	CHOICE_CPU,
	CHOICE_DOMAIN,
	CHOICE_COUNT
};

struct top_row {
	char *domain, *image, *symbol; /* any may be NULL */
};

struct top_model {
	struct input_options input;
	const word_list *specs;
	struct annotate_options annotate;

	enum top_page page;
	unsigned int grouping;
	bool recent_only;
	char *chosen[CHOICE_COUNT]; /* NULL for all */
	struct top_row function;    /* for the other two pages */

	/* As of the last refresh. The text is safe to print on a terminal. */
	char *title, *state;
	string_list choices[CHOICE_COUNT];
	string_list lines; /* on the table, the first is the heading */
	VEC(struct top_row) rows;
};

void top_model_deinit(struct top_model *model);

/*
 * Rereads the recording. A problem that only leaves a page empty is shown on that page, and is not
 * an error.
 */
struct error *top_model_refresh(struct top_model *model, size_t width);

void top_model_step_choice(struct top_model *model, enum top_choice choice);
void top_model_step_grouping(struct top_model *model);

/* Returns false if that row of the table is not a function. */
bool top_model_open(struct top_model *model, size_t row, enum top_page page);

#endif
