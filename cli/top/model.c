// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/top/model.h"

#include "base/text/escape.h"
#include "base/text/format.h"

#define MAX_ROWS 500
#define RECENT "time-exclude:..-5s"

static const char *const groupings[] = { "symbol", "line",	  "image", "process",
					 "thread", "domain,mode", "cpu",   "cgroup" };
static const enum field choice_fields[CHOICE_COUNT] = { FIELD_EVENT, FIELD_CPU, FIELD_DOMAIN };

static void row_deinit(struct top_row *row)
{
	free(row->domain);
	free(row->image);
	free(row->symbol);
}

static void forget(struct top_model *model)
{
	vec_for_each(row, &model->rows)
		row_deinit(row);
	vec_deinit(&model->rows);
	string_list_deinit(&model->lines);
	array_for_each(list, model->choices)
		string_list_deinit(list);
	free(take(model->title));
	free(take(model->state));
}

void top_model_deinit(struct top_model *model)
{
	forget(model);
	row_deinit(&model->function);
	array_for_each(chosen, model->chosen)
		free(*chosen);
}

static int compare_choices(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void add_choice(string_list *list, const char *text)
{
	vec_for_each(known, list) {
		if (streq(*known, text))
			return;
	}
	vec_push(list, xstrdup(text));
}

static void find_choices(struct top_model *model, struct profile *profile)
{
	_cleanup_result_ struct result all = {};

	error_destroy(query_run(profile, &(struct query){ .by = 0 }, &all));
	vec_for_each(event, &all.events) {
		if (event->selected)
			add_choice(&model->choices[CHOICE_EVENT], event->info->name);
	}
	vec_for_each(domain, &profile->recording->domains)
		add_choice(&model->choices[CHOICE_DOMAIN], domain->info.name);
	vec_sort(&model->choices[CHOICE_DOMAIN], compare_choices);
	if (!model->chosen[CHOICE_EVENT] && model->choices[CHOICE_EVENT].len)
		model->chosen[CHOICE_EVENT] = xstrdup(model->choices[CHOICE_EVENT].items[0]);
}

/* That takes a pass over the samples, so it is done only when the key is pressed. */
static void find_cpus(struct top_model *model)
{
	_cleanup_(notes_deinit) struct notes notes = {};
	_cleanup_(profile_close) struct profile profile = {};
	_cleanup_result_ struct result all = {};
	char space[24];

	if (failed(profile_open(&profile, &model->input, model->specs, &notes) ?:
			   query_run(&profile, &(struct query){ .by = BIT(FIELD_CPU) }, &all)))
		return;
	vec_for_each(row, &all.rows) {
		if (row->facts.of[FIELD_CPU] != NO_VALUE)
			add_choice(&model->choices[CHOICE_CPU],
				   field_text(&profile.strings, &row->facts, FIELD_CPU, space));
	}
	vec_sort(&model->choices[CHOICE_CPU], compare_choices);
}

void top_model_step_choice(struct top_model *model, enum top_choice choice)
{
	const string_list *list = &model->choices[choice];
	size_t next = 0;

	if (choice == CHOICE_CPU)
		find_cpus(model);
	for (size_t i = 0; model->chosen[choice] && i < list->len; i++)
		next = streq(list->items[i], model->chosen[choice]) ? i + 1 : next;
	free(model->chosen[choice]);
	model->chosen[choice] = xstrdup(next < list->len ? list->items[next] : NULL);
}

void top_model_step_grouping(struct top_model *model)
{
	model->grouping = (model->grouping + 1) % ARRAY_SIZE(groupings);
	model->page = PAGE_TABLE;
}

bool top_model_open(struct top_model *model, size_t row, enum top_page page)
{
	if (model->page == PAGE_TABLE) {
		if (row >= model->rows.len || !model->rows.items[row].symbol)
			return false;
		const struct top_row *chosen = &model->rows.items[row];

		row_deinit(&model->function);
		model->function = (struct top_row){ xstrdup(chosen->domain), xstrdup(chosen->image),
						    xstrdup(chosen->symbol) };
	}
	model->page = page;
	return true;
}

static struct error *print_table(struct top_model *model, struct view *view)
{
	struct profile *profile = view->profile;
	_cleanup_result_ struct result result = {};

	TRY(columns_parse(groupings[model->grouping], &view->columns));
	if (profile_has_several_domains(profile))
		columns_separate_domains(&view->columns);
	profile_hide_idle(profile, view->columns.mask);
	TRY(query_run(profile, &(struct query){ .by = view->columns.mask }, &result));
	text_format.rows(view, &result);
	for (size_t i = 0;
	     (view->columns.mask & BIT(FIELD_SYMBOL)) && i < MIN(result.rows.len, MAX_ROWS); i++) {
		const uint64_t *of = result.rows.items[i].facts.of;

		vec_push(&model->rows, { xstrdup(profile_string(profile, of[FIELD_DOMAIN])),
					 xstrdup(profile_string(profile, of[FIELD_IMAGE])),
					 xstrdup(profile_string(profile, of[FIELD_SYMBOL])) });
	}
	if (!result.rows.len)
		fputs(profile->recording->file.live ? "Waiting for samples.\n" :
						      "There are no samples here.\n",
		      view->terminal.out);
	return NULL;
}

static struct error *print_page(struct top_model *model, struct view *view)
{
	_cleanup_(call_graph_deinit) struct call_graph graph = {};
	struct filter *filter = &view->profile->filter;

	for (int i = 0; i < CHOICE_COUNT; i++)
		filter_narrow(filter, choice_fields[i], model->chosen[i]);
	if (model->page == PAGE_TABLE)
		return print_table(model, view);
	filter_narrow(filter, FIELD_DOMAIN, model->function.domain);
	filter_narrow(filter, FIELD_IMAGE, model->function.image);
	filter_narrow(filter, FIELD_SYMBOL, model->function.symbol);
	view->narrowed = true;
	if (model->page == PAGE_CODE)
		return annotate(view->profile, &model->annotate, print_text_annotation, view);
	view->limit = SIZE_MAX;
	TRY(columns_parse("symbol", &view->columns));
	TRY(call_graph_build(view->profile, &graph));
	text_format.graph(view, &graph);
	return NULL;
}

static void describe(struct top_model *model, struct profile *profile)
{
	const struct recording *r = profile->recording;
	_cleanup_free_ char *losses = profile_describe_losses(profile);
	_cleanup_free_ char *title =
		xasprintf("%s, %s samples, %s%s: %s",
			  format_duration(r->end_time - r->start_time).text,
			  format_count(r->samples).text, losses, r->file.live ? "" : ", ended",
			  r->runs.len ? vec_last(&r->runs)->info.target ?: "" : "");
	_cleanup_free_ char *state =
		xasprintf("event:%s  cpu:%s  domain:%s  by %s  %s",
			  model->chosen[CHOICE_EVENT] ?: "none", model->chosen[CHOICE_CPU] ?: "all",
			  model->chosen[CHOICE_DOMAIN] ?: "all", groupings[model->grouping],
			  model->recent_only ? "last 5 s" : "all the time");

	model->title = text_printable(title);
	model->state = text_printable(state);
}

struct error *top_model_refresh(struct top_model *model, size_t width)
{
	_cleanup_(notes_deinit) struct notes notes = {};
	_cleanup_(profile_close) struct profile profile = {};
	_cleanup_vec_ word_list specs = {};
	_cleanup_free_ char *text = NULL;
	size_t size;

	vec_for_each(spec, model->specs)
		vec_push(&specs, *spec);
	if (model->recent_only)
		vec_push(&specs, RECENT);
	TRY(profile_open(&profile, &model->input, &specs, &notes));
	forget(model);
	find_choices(model, &profile);
	describe(model, &profile);
	struct view view = { &profile,
			     { open_memstream(&text, &size), width, false },
			     .limit = MAX_ROWS,
			     .bare = true };

	if (!view.terminal.out)
		out_of_memory();
	note_error(&notes, print_page(model, &view));
	for (size_t i = 0;
	     (model->page != PAGE_TABLE || !ftell(view.terminal.out)) && i < notes.lines.len; i++)
		terminal_paragraph(&view.terminal, "\n", 0, notes.lines.items[i]);
	fclose(view.terminal.out);
	for (char *rest = text + strspn(text, "\n"); rest && *rest;)
		vec_push(&model->lines, xstrdup(strsep(&rest, "\n")));
	return NULL;
}
