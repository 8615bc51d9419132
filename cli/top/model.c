// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/top/model.h"

#include "base/text/escape.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "store/session_dir.h"

#define RECENT "time-exclude:..-5s"

static const struct {
	const char *keys;
	uint64_t needs; /* a field that only some events have */
} groupings[] = {
	{ "symbol", 0 },
	{ "state", BIT(FIELD_STATE) },
	{ "exit", BIT(FIELD_EXIT) },
	{ "line", 0 },
	{ "image", 0 },
	{ "process", 0 },
	{ "thread", 0 },
	{ "domain,mode", 0 },
	{ "cpu", 0 },
	{ "cgroup", 0 },
	{ "command", 0 },
};

void top_model_start(struct top_model *model, const word_list *specs)
{
	_cleanup_vec_ buffer text = {};

	vec_for_each(spec, specs) {
		buffer_puts(&text, text.len ? " " : "");
		buffer_put_shell_word(&text, *spec);
	}
	model->place = (struct top_place){
		.filter = string_pool_intern(&model->strings, buffer_string(&text)),
		.grouping = groupings[0].keys,
	};
}

static void close_profile(struct top_model *model)
{
	page_cache_clear(&model->cache);
	profile_close(&model->profile);
	notes_deinit(&model->notes);
	model->profile = (struct profile){};
	model->notes = (struct notes){};
}

void top_model_deinit(struct top_model *model)
{
	close_profile(model);
	vec_deinit(&model->history);
	hash_deinit(&model->folds);
	string_pool_deinit(&model->strings);
	free(model->title);
	free(model->state);
	top_sheet_deinit(&model->sheet);
}

/* The words are in @memory. */
static struct error *split_words(const char *text, struct arena *memory, word_list *ret)
{
	for (const char *s = skip_spaces(text); *s; s = skip_spaces(s)) {
		_cleanup_vec_ buffer word = {};
		char quote = '\0';

		for (; *s && (quote || !space_length(s)); s++) {
			if (*s == quote)
				quote = '\0';
			else if (!quote && (*s == '\'' || *s == '"'))
				quote = *s;
			else
				buffer_append(&word, !quote && *s == '\\' && s[1] ? ++s : s, 1);
		}
		if (quote)
			return error_usage("the filter lacks a closing %c", quote);
		vec_push(ret, arena_strdup(memory, buffer_string(&word)));
	}
	return NULL;
}

static struct error *apply_specs(struct top_model *model, const word_list *specs)
{
	struct profile *profile = &model->profile;

	if (!profile->recording) {
		TRY(profile_open(profile, &model->input, specs, &model->notes));
		model->lasting_notes = model->notes.lines.len;
		return NULL;
	}
	notes_truncate(&model->notes, model->lasting_notes);
	filter_deinit(&profile->filter);
	profile->filter = (struct filter){};
	return profile_parse_filter(profile, specs, profile->recording->end_time);
}

static void narrow(struct filter *filter, const struct top_values *only)
{
	_cleanup_vec_ buffer text = {};

	for_each_field(field, BIT(FIELD_COUNT) - 1) {
		if (only->of[field])
			buffer_printf(&text, "%s%s:%s", text.len ? " " : "", fields[field].name,
				      only->of[field]);
	}
	if (filter->text)
		buffer_join(&text, " ", filter->text);
	for_each_field(field, BIT(FIELD_COUNT) - 1)
		filter_narrow(filter, field, only->of[field]);
	filter->text = text.len ? arena_strdup(&filter->memory, buffer_string(&text)) : NULL;
}

/* Opens the profile if it is closed, and gives it the filter of @place. */
static struct error *select_samples(struct top_model *model, const struct top_place *place)
{
	_cleanup_(arena_deinit) struct arena memory = {};
	_cleanup_vec_ word_list specs = {};

	TRY(split_words(place->filter, &memory, &specs));
	if (place->recent_only)
		vec_push(&specs, RECENT);
	TRY(apply_specs(model, &specs));
	narrow(&model->profile.filter, &place->only);
	return NULL;
}

/* A reader keeps the recorder from emptying its journal. A paused daemon may start again. */
static void close_if_changing(struct top_model *model)
{
	const struct recording *r = model->profile.recording;

	if (!r || r->file.live || strcaseeq(input_name(&model->input), DAEMON_INPUT))
		close_profile(model);
}

static int compare_values(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Lists the values that @field has among the place's samples, were it not narrowed by @field. */
static struct error *list_values(struct top_model *model, enum field field, word_list *ret)
{
	struct top_place wider = model->place;
	_cleanup_result_ struct result result = {};
	char space[24];

	wider.only.of[field] = NULL;
	TRY(select_samples(model, &wider));
	TRY(query_run(&model->profile, &(struct query){ .by = BIT(field) }, &result));
	if (field == FIELD_EVENT) {
		vec_for_each(event, &result.events) {
			if (event->selected)
				vec_push(ret,
					 string_pool_intern(&model->strings, event->info->name));
		}
		return NULL;
	}
	vec_for_each(row, &result.rows) {
		const char *text = field_text(&model->profile.strings, &row->facts, field, space);

		if (text)
			vec_push(ret, string_pool_intern(&model->strings, text));
	}
	vec_sort(ret, compare_values);
	return NULL;
}

static struct error *step_value(struct top_model *model, enum field field)
{
	const char **chosen = &model->place.only.of[field];
	_cleanup_vec_ word_list values = {};
	size_t next = 0;

	TRY(list_values(model, field, &values));
	for (size_t i = 0; i < values.len; i++)
		next = values.items[i] == *chosen ? i + 1 : next;
	if (field == FIELD_EVENT && next == values.len)
		next = 0;
	*chosen = next < values.len ? values.items[next] : NULL;
	return NULL;
}

struct error *top_model_step_value(struct top_model *model, enum field field)
{
	struct error *err = step_value(model, field);

	close_if_changing(model);
	return err;
}

void top_model_step_grouping(struct top_model *model, int step)
{
	size_t at = 0, count = ARRAY_SIZE(groupings);

	while (!streq(groupings[at].keys, model->place.grouping))
		at++;
	do
		at = (at + count + step) % count;
	while (groupings[at].needs & ~model->details);
	model->place.grouping = groupings[at].keys;
}

struct top_place *top_model_visit(struct top_model *model, enum top_page page)
{
	struct top_place *place = &model->place;

	vec_push(&model->history, *place);
	place->page = page;
	place->visit = ++model->visits;
	place->cursor_path = 0;
	place->is_picker = false;
	place->search = NULL;
	place->cursor = NO_CURSOR;
	place->first_shown = 0;
	return place;
}

bool top_model_go_back(struct top_model *model)
{
	if (!model->history.len)
		return false;
	model->place = model->history.items[--model->history.len];
	return true;
}

const struct top_target *top_model_selection(const struct top_model *model)
{
	const struct top_sheet *sheet = &model->sheet;

	return model->place.cursor < sheet->targets.len ?
		       &sheet->targets.items[model->place.cursor] :
		       NULL;
}

void top_model_copy_values(struct top_model *model, const struct top_values *from,
			   struct top_values *to)
{
	for_each_field(field, BIT(FIELD_COUNT) - 1) {
		if (from->of[field])
			to->of[field] = string_pool_intern(&model->strings, from->of[field]);
	}
}

struct error *top_model_set_filter(struct top_model *model, const char *text)
{
	struct top_place trial = { .filter = string_pool_intern(&model->strings, text) };
	struct error *err = select_samples(model, &trial);

	if (!err) {
		struct top_place *place = top_model_visit(model, model->place.page);

		place->filter = trial.filter;
		/* A value that a key chose would override what was just typed. */
		for_each_field(field, model->profile.filter.fields)
			place->only.of[field] = NULL;
		if (model->profile.filter.fields & (BIT(FIELD_THREAD) | BIT(FIELD_TID)))
			place->only.of[FIELD_THREAD] = place->only.of[FIELD_TID] = NULL;
	}
	close_if_changing(model);
	return err;
}

static char *describe_recording(struct profile *profile)
{
	const struct recording *r = profile->recording;
	_cleanup_free_ char *losses = profile_describe_losses(profile);
	_cleanup_free_ char *title =
		xasprintf("%s, %s, %s%s%s: %s", format_duration(r->end_time - r->start_time).text,
			  format_count_of(r->samples, "sample").text, losses,
			  r->file.live ? "" : ", ",
			  r->file.live		 ? "" :
			  profile_state(profile) ?:
						   "ended",
			  r->runs.len ? vec_last(&r->runs)->info.target ?: "" : "");

	return text_printable(title);
}

static char *describe_place(const struct top_place *place, const struct top_sheet *sheet,
			    const char *filter)
{
	_cleanup_vec_ buffer text = {};

	if (place->page == PAGE_TABLE)
		buffer_printf(&text, "by %s", place->grouping);
	else
		buffer_puts(&text, place->page == PAGE_CALLS ? "callers and callees" :
				   place->page == PAGE_CODE  ? "code" :
				   place->from_leaves	     ? "tree of callers" :
							       "tree");
	if (place->search)
		buffer_printf(&text, "  /%s%s", place->search,
			      sheet->search_failed ? " (not found)" : "");
	if (place->recent_only)
		buffer_puts(&text, "  last 5 s");
	if (filter)
		buffer_printf(&text, "  %s", filter);
	return text_printable(buffer_string(&text));
}

static struct error *print_page(struct page_context *c)
{
	if (c->place->page == PAGE_TABLE)
		return print_table_page(c);
	if (c->place->page == PAGE_CALLS)
		return print_calls_page(c);
	return c->place->page == PAGE_TREE ? print_tree_page(c) : print_code_page(c);
}

static void make_sheet(struct top_model *model, struct page_context *c)
{
	struct terminal *terminal = &c->view.terminal;
	size_t size;

	top_sheet_deinit(&model->sheet);
	terminal->out = open_memstream(&c->text, &size);
	if (!terminal->out)
		out_of_memory();
	note_error(&model->notes, print_page(c));
	vec_for_each(line, &model->notes.lines)
		terminal_paragraph(terminal, "\n", 0, *line);
	fclose(terminal->out);
	for (char *rest = c->text + strspn(c->text, "\n"); rest && *rest;)
		vec_push(&model->sheet.lines, xstrdup(strsep(&rest, "\n")));
	free(c->text);
}

struct error *top_model_refresh(struct top_model *model, struct terminal terminal)
{
	struct top_place *place = &model->place;
	struct profile *profile = &model->profile;
	struct page_context c = { place,	 { profile, terminal, .bare = true },
				  &model->sheet, &model->cache,
				  &model->folds, &model->annotate,
				  NULL };

	if (!place->only.of[FIELD_EVENT])
		TRY(top_model_step_value(model, FIELD_EVENT));
	TRY(select_samples(model, place));
	TRY(columns_parse(place->page == PAGE_TABLE ? place->grouping : "symbol", &c.view.columns));
	if (profile_has_several_domains(profile))
		columns_separate_domains(&c.view.columns);
	profile_hide_idle(profile, c.view.columns.mask);
	model->details = profile_detail_fields(profile);
	replace_string(&model->title, describe_recording(profile));
	/* A page may narrow the filter further, to its function. */
	const char *filter = profile->filter.text;

	make_sheet(model, &c);
	replace_string(&model->state, describe_place(place, &model->sheet, filter));
	if (place->cursor == NO_CURSOR)
		place->cursor = model->sheet.start;
	close_if_changing(model);
	return NULL;
}
