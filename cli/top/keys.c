// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/top/keys.h"

const char *const top_key_help[] = {
	"Enter   A function: its callers and callees. Another row: its functions.",
	"Tab     From the callers to the callees, and back.",
	"a       The function's source. Then v: source, instructions or both.",
	"g  G    The call tree, or the tree of the function's callers.",
	"        Right and Left open and close a branch.",
	"Esc     Go back. This also undoes a search or a filter.",
	"",
	"/       Search. Outside a table, n and N find the next and the previous.",
	"s       Sort functions or lines by self or by total.",
	"b  B    Group by the next or the previous key, as with --by.",
	"",
	"t       Choose a thread.",
	"z       Keep only the samples that have the function on their stack.",
	"f       Type a filter, as for 'ovprof report'.",
	"e c d   The next event, CPU or domain.",
	"w       The last five seconds, or all the time.",
	"x       Drop all filters.",
	"",
	"p  q    Pause, and quit.",
	NULL,
};

const char *top_key_hints(const struct top_place *place)
{
	static const char *const hints[] = {
		[PAGE_TABLE] =
			"Enter callers  a source  g tree  / search  t thread  b by  ? keys  q quit",
		[PAGE_CALLS] =
			"Enter follow  Tab callees  Esc back  a source  g tree  t thread  ? keys  q quit",
		[PAGE_TREE] =
			"Right open  Left close  Enter callers  Esc back  a source  / search  ? keys",
		[PAGE_CODE] = "Esc back  v view  Enter callers  / search  t thread  ? keys  q quit",
	};

	if (place->is_picker)
		return "Enter choose this thread  Esc cancel  / search";
	if (place->page == PAGE_TABLE && !place_lists_functions(place))
		return "Enter functions  b by  / search  f filter  ? keys  q quit";
	return hints[place->page];
}

/* The function under the cursor or, on the page of its code, the page's function. Or NULL. */
static const struct top_values *selected_function(const struct top_model *model)
{
	const struct top_target *target = top_model_selection(model);

	if (model->place.page == PAGE_CODE)
		return &model->place.function;
	return target && target->is_function ? &target->values : NULL;
}

static void visit_function(struct top_model *model, const struct top_values *function,
			   enum top_page page)
{
	struct top_values copy = {};

	if (function)
		top_model_copy_values(model, function, &copy);
	top_model_visit(model, page)->function = copy;
	/* A function's callers and callees are in other images too. */
	model->place.only.of[FIELD_IMAGE] = NULL;
}

static struct error *open_code(struct top_model *model)
{
	const struct top_values *function = selected_function(model);

	if (!function || !function->of[FIELD_SYMBOL])
		return error_new("That row is not a named function.");
	if (model->place.page != PAGE_CODE)
		visit_function(model, function, PAGE_CODE);
	return NULL;
}

static struct error *narrow_to_row(struct top_model *model, const struct top_values *row)
{
	struct columns columns = {};

	TRY(columns_parse(model->place.grouping, &columns));
	enum field last = columns.list[columns.count - 1];

	if (!row->of[last])
		return error_new("A filter cannot select samples whose %s is unknown.",
				 fields[last].name);
	if (model->place.is_picker) {
		while (model->place.is_picker && top_model_go_back(model))
			;
		top_model_visit(model, model->place.page);
	} else {
		top_model_visit(model, PAGE_TABLE)->grouping = "symbol";
	}
	for_each_field(field, columns.mask)
		model->place.only.of[field] = NULL;
	top_model_copy_values(model, row, &model->place.only);
	return NULL;
}

static struct error *open_row(struct top_model *model)
{
	const struct top_target *target = top_model_selection(model);
	const struct top_values *function = selected_function(model);

	/* The first row is the page's own function. */
	if (model->place.page == PAGE_CALLS && !model->place.cursor)
		return open_code(model);
	if (function)
		visit_function(model, function, PAGE_CALLS);
	else if (target && model->place.page == PAGE_TABLE)
		return narrow_to_row(model, &target->values);
	else
		return error_new("That row is not a function.");
	return NULL;
}

static struct error *zoom(struct top_model *model)
{
	const struct top_values *function = selected_function(model);

	if (!function || !function->of[FIELD_SYMBOL])
		return error_new("That row is not a named function.");
	visit_function(model, function, model->place.page);
	model->place.only.of[FIELD_STACK] = model->place.function.of[FIELD_SYMBOL];
	return NULL;
}

/* Opens or closes the branch under the cursor. If it is already closed, goes to its parent. */
static void fold_branch(struct top_model *model, bool open)
{
	const struct top_target *target = top_model_selection(model);
	struct top_place *place = &model->place;

	if (!target)
		return;
	const struct top_branch *branch = &target->branch;

	if (open ? branch->to_open : branch->can_close) {
		hash_get(&model->folds, branch->path)->fold = open ? branch->to_open : FOLD_CLOSED;
		/* Cold children have no path of their own, so the cursor keeps its line. */
		if (branch->to_open != FOLD_ALL) {
			place->cursor_path = branch->path;
			place->cursor = NO_CURSOR;
		}
	} else if (open) {
		place->cursor += branch->can_close;
	} else if (branch->parent != NO_CURSOR) {
		place->cursor = branch->parent;
	}
}

static void pick_thread(struct top_model *model)
{
	struct top_place *place = top_model_visit(model, PAGE_TABLE);

	place->grouping = "thread";
	place->is_picker = true;
	place->only.of[FIELD_THREAD] = place->only.of[FIELD_TID] = NULL;
}

/* The table, from the top. On another page, this goes to the table. */
static struct top_place *new_table(struct top_model *model)
{
	if (model->place.page != PAGE_TABLE || model->place.is_picker)
		top_model_visit(model, PAGE_TABLE);
	model->place.cursor = 0;
	return &model->place;
}

static void drop_filters(struct top_model *model)
{
	struct top_place *place = top_model_visit(model, model->place.page);

	place->only = (struct top_values){ .of[FIELD_EVENT] = place->only.of[FIELD_EVENT] };
	place->filter = "";
	place->recent_only = false;
}

/* Moves the cursor to the next line that has the text. @step is 1 or -1. */
static struct error *find_line(struct top_model *model, int step)
{
	const struct top_sheet *sheet = &model->sheet;
	struct top_place *place = &model->place;
	size_t count = sheet->lines.len - sheet->heading, at = place->cursor;

	if (!place->search)
		return error_new("There is no search yet: press /.");
	for (size_t left = count; left; left--) {
		at = (at + count + step) % count;
		const char *name = at < sheet->targets.len ? sheet->targets.items[at].name : NULL;

		if (strcasestr(name ?: sheet->lines.items[sheet->heading + at], place->search)) {
			place->cursor = at;
			return NULL;
		}
	}
	return error_new("No line contains '%s'.", place->search);
}

struct error *top_search(struct top_model *model, const char *text)
{
	struct top_place *place = &model->place;
	const char *search = *text ? string_pool_intern(&model->strings, text) : NULL;
	bool is_picker = place->is_picker;

	if (place->page == PAGE_CALLS || place->page == PAGE_CODE) {
		place->search = search;
		return search ? find_line(model, 1) : NULL;
	}
	/* A table keeps only the rows that match. A tree opens the branches that lead to them. */
	if (search || place->search) {
		top_model_visit(model, place->page)->search = search;
		place->is_picker = is_picker;
	}
	return NULL;
}

struct error *top_press(struct top_model *model, int key)
{
	if (model->place.page == PAGE_TREE &&
	    (key == TOP_KEY_LEFT || key == TOP_KEY_RIGHT ||
	     (key == TOP_KEY_ENTER && !selected_function(model)))) {
		fold_branch(model, key != TOP_KEY_LEFT);
		return NULL;
	}
	switch (key) {
	case TOP_KEY_ENTER:
	case TOP_KEY_RIGHT:
		return open_row(model);
	case TOP_KEY_ESCAPE:
	case TOP_KEY_LEFT:
		top_model_go_back(model);
		break;
	case '\t':
		if (model->place.page == PAGE_CALLS)
			model->place.cursor = model->place.cursor < model->sheet.first_callee ?
						      model->sheet.first_callee :
						      1;
		break;
	case 'a':
		return open_code(model);
	case 'g':
	case 'G':
		visit_function(model, selected_function(model), PAGE_TREE);
		model->place.from_leaves = key == 'G';
		break;
	case 'z':
		return zoom(model);
	case 'v':
		model->annotate.view = (model->annotate.view + 1) % (VIEW_ASM + 1);
		if (model->place.page == PAGE_CODE)
			model->place.cursor = NO_CURSOR;
		break;
	case 'n':
	case 'N':
		return find_line(model, key == 'n' ? 1 : -1);
	case 's':
		model->place.by_total = !new_table(model)->by_total;
		if (!place_lists_functions(&model->place))
			model->place.grouping = "symbol";
		break;
	case 'b':
	case 'B':
		new_table(model)->search = NULL;
		top_model_step_grouping(model, key == 'b' ? 1 : -1);
		break;
	case 't':
		pick_thread(model);
		break;
	case 'e':
		return top_model_step_value(model, FIELD_EVENT);
	case 'c':
		return top_model_step_value(model, FIELD_CPU);
	case 'd':
		return top_model_step_value(model, FIELD_DOMAIN);
	case 'w':
		model->place.recent_only = !model->place.recent_only;
		break;
	case 'x':
		drop_filters(model);
		break;
	}
	return NULL;
}
