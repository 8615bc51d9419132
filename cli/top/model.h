/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The state of `top`, apart from the terminal: the places that the user has visited, and the text
 * of the current one.
 *
 * A finished recording stays open, so that its symbols and source lines are read once. A recording
 * that is being written is opened for each refresh.
 */
#ifndef OVPROF_CLI_TOP_MODEL_H
#define OVPROF_CLI_TOP_MODEL_H

#include "cli/top/page.h"
#include "report/input.h"

struct top_model {
	struct input_options input;
	struct annotate_options annotate;

	struct top_place place;
	VEC(struct top_place) history;
	uint64_t visits;
	fold_table folds;
	struct string_pool strings; /* of the places */

	struct profile profile; /* zeroed while it is closed */
	struct notes notes;
	size_t lasting_notes; /* how many of the notes come from opening the profile */
	struct page_cache cache;

	/* As of the last refresh. The text is safe to print on a terminal. */
	char *title, *state;
	struct top_sheet sheet;
	uint64_t details; /* see profile_detail_fields() */
};

/* Starts at the table of functions, with @specs as the filter. */
void top_model_start(struct top_model *model, const word_list *specs);
void top_model_deinit(struct top_model *model);

/*
 * Makes the text of the current place, for the width and the styles of @terminal. A problem that
 * only leaves a page empty is shown on that page, and is not an error.
 */
struct error *top_model_refresh(struct top_model *model, struct terminal terminal);

/* Whether the recording is finished, so that only a key can change the text. */
static inline bool top_model_is_settled(const struct top_model *model)
{
	return model->profile.recording;
}

/* Saves the current place in the history, and returns the new one, which starts as a copy. */
struct top_place *top_model_visit(struct top_model *model, enum top_page page);
/* Returns false at the first place. */
bool top_model_go_back(struct top_model *model);

/* What the line under the cursor stands for, or NULL. */
const struct top_target *top_model_selection(const struct top_model *model);
/* Copies each value that @from has. */
void top_model_copy_values(struct top_model *model, const struct top_values *from,
			   struct top_values *to);

/* Narrows to the field's next value. After the last come all values together, except for events. */
struct error *top_model_step_value(struct top_model *model, enum field field);
/* @step is 1 or -1. */
void top_model_step_grouping(struct top_model *model, int step);
/* Visits the same page under another filter. Words are split and quoted as in a shell. */
struct error *top_model_set_filter(struct top_model *model, const char *text);

#endif
