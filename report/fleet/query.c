// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/fleet/query.h"

#include "report/fleet/fields.h"
#include "report/names/builds.h"
#include "report/query/stack_filter.h"
#include "store/event_name.h"
#include "store/fleet/read.h"
#include "symbols/names/function_name.h"

typedef VEC(struct fleet_value) value_list;
typedef HASH_TABLE(struct {
	uint64_t key;
	uint32_t position;
}) name_index;

struct asker {
	struct http *http;
	struct profile *profile;
	const struct query *query;
	struct result *result;
	struct fleet_question question;
	uint64_t by;
	uint64_t filtered_here; /* fields of the filter that the server cannot apply */
	bool filters_stacks;
	struct stack_filter stack_filter;
	name_index events, images;
	HASH_TABLE(struct {
		uint64_t key;
		bool is_needed;
	}) build_qualifiers;
	HASH_TABLE(struct {
		struct {
			struct facts facts;
			uint64_t stack;
		} key;
	})
	rows;

	/* For the column whose values are being filtered. */
	enum fleet_key key;
	value_list values[2]; /* those that fail, and those that pass */
};

static void asker_deinit(struct asker *a)
{
	fleet_question_deinit(&a->question);
	stack_filter_deinit(&a->stack_filter);
	hash_deinit(&a->events);
	hash_deinit(&a->images);
	hash_deinit(&a->build_qualifiers);
	hash_deinit(&a->rows);
	array_for_each(list, a->values)
		vec_deinit(list);
}

static struct error *check_query(const struct query *query, const struct profile *profile)
{
	const char *url = profile->recording->path;

	if ((query->by | profile->filter.fields) & (BIT(FIELD_PPID) | BIT(FIELD_REPEAT)))
		return error_remedy(error_usage("%s stores no parents and no repeats", url),
				    "For those, read the recording on its host.");
	if (query->by & FIELDS(FIELD_LINE, FIELD_FRAME) ||
	    query->site_detail != SITES_BY_FUNCTION || (query->each && !query->interval))
		return error_remedy(
			error_usage(
				"%s stores only totals for each function and second, and no lines, addresses or single samples",
				url),
			"For those, read the recording on its host.");
	if (((query->by & BIT(FIELD_TIME)) || query->each) && query->interval % NS_PER_S)
		return error_usage("%s stores whole seconds, so -I takes a multiple of 1s", url);
	return NULL;
}

/* Between two neighbouring ends of the filter's ranges, all times pass or none does. */
static void choose_times(struct asker *a)
{
	const struct recording *r = a->profile->recording;
	const struct filter *filter = &a->profile->filter;

	for (int64_t from = r->start_time, to; from < r->end_time; from = to) {
		to = r->end_time;
		vec_for_each(term, &filter->times) {
			to = term->range.from > from ? MIN(to, term->range.from) : to;
			to = term->range.to > from ? MIN(to, term->range.to) : to;
		}
		if (a->query->ignores_time || filter_passes_time(filter, from))
			fleet_question_add_time(&a->question, from, to);
	}
}

static void list_build_qualifiers(struct asker *a)
{
	const struct recording *r = a->profile->recording;
	_cleanup_free_ bool *rebuilt = find_rebuilt_images(r);

	vec_for_each(image, &r->images) {
		_cleanup_free_ char *qualifier = build_qualifier(&image->info);

		if (qualifier)
			hash_get(&a->build_qualifiers, profile_text(a->profile, qualifier))
				->is_needed |= rebuilt[image - r->images.items];
	}
}

/*
 * On the server every stripped function names its build. Reports show that only where it matters.
 */
static uint64_t symbol_of(struct asker *a, const char *stored)
{
	const char *qualifier = stored ? function_name_qualifier(stored) : "";
	const typeof(*a->build_qualifiers.items) *build =
		*qualifier ? hash_find(&a->build_qualifiers, profile_text(a->profile, qualifier)) :
			     NULL;
	_cleanup_free_ char *plain =
		build && !build->is_needed ? xstrndup(stored, qualifier - stored) : NULL;

	return profile_text(a->profile, plain ?: stored);
}

static struct error *filter_value(const struct fleet_row *row, void *data)
{
	struct asker *a = data;
	struct profile *p = a->profile;
	enum field field = fleet_fields[a->key];
	struct facts facts = {};

	facts.of[field] = fleet_fact_of(p, a->key, row->keys[a->key]);
	/* A name with its build matches whatever the name alone does. */
	vec_push(&a->values[filter_passes(&p->filter, &p->strings, &facts, BIT(field))],
		 { string_pool_intern(&p->strings, row->keys[a->key].text),
		   row->keys[a->key].number });
	if (facts.of[field] == NO_VALUE && (p->filter.required & BIT(field)))
		a->result->lacking[field] += row->samples;
	return NULL;
}

static struct error *choose_values(struct asker *a, enum fleet_key key)
{
	const struct fleet_question values = { .keys = BIT(key), .times = a->question.times };

	a->key = key;
	a->values[false].len = a->values[true].len = 0;
	TRY(fleet_ask(a->http, a->profile->recording, &values, filter_value, a));
	const value_list *pass = &a->values[true], *fail = &a->values[false];

	if (fleet_question_require(&a->question, key, pass->items, pass->len, false))
		return NULL;
	/* That would let through a value that has arrived since, so it is not the last word. */
	fleet_question_require(&a->question, key, fail->items, fail->len, true);
	a->filtered_here |= BIT(fleet_fields[key]);
	return NULL;
}

static struct error *choose_rows(struct asker *a)
{
	const struct filter *filter = &a->profile->filter;
	uint64_t filtered = filter->fields & ~a->query->ignored;

	choose_times(a);
	/* The server has the names of an event's parts, which only the catalog can join. */
	a->filtered_here |= filtered & FIELDS(FIELD_EVENT, FIELD_PMU);
	/* A term such as process:1234 looks at two columns at once. */
	vec_for_each(value, &filter->values) {
		if (value->is_range && field_has_id(value->field) && (filtered & BIT(value->field)))
			a->filtered_here |= FIELDS(value->field, value->field + 1);
	}
	for (enum fleet_key key = 0; key < FLEET_KEY_COUNT; key++) {
		if (filtered & ~a->filtered_here & BIT(fleet_fields[key]))
			TRY(choose_values(a, key));
	}
	return NULL;
}

static void index_catalogue(struct asker *a)
{
	struct profile *p = a->profile;
	const struct recording *r = p->recording;

	vec_for_each(event, &r->events) {
		_cleanup_free_ char *stored = event_name_on_pmu(event->info.name, event->info.pmu);

		hash_get(&a->events, profile_text(p, stored))->position = event - r->events.items;
	}
	vec_for_each(image, &r->images)
		hash_get(&a->images, profile_text(p, image->info.path))->position =
			image - r->images.items;
}

static uint32_t stack_of(struct asker *a, struct stack_tree *tree, const struct fleet_row *row,
			 bool cut)
{
	uint32_t stack = cut ? STACK_TRUNCATED : STACK_WHOLE;

	vec_for_each(frame, &row->stack) {
		uint64_t image = profile_text(a->profile, frame->image);

		tree->has_callers |= stack != STACK_WHOLE && !frame->inlined;
		stack = stack_tree_extend(tree, stack,
					  stack_tree_site(tree, image, symbol_of(a, frame->symbol),
							  frame->inlined));
	}
	return stack;
}

static bool stack_passes(struct asker *a, const struct fleet_row *row, bool cut)
{
	enum stack_verdict verdict =
		stack_filter_test(&a->stack_filter, a->profile,
				  stack_of(a, &a->stack_filter.tree, row, cut));

	a->result->lacking[FIELD_STACK] += verdict == STACK_IS_TOO_SHORT ? row->samples : 0;
	return verdict == STACK_PASSES;
}

static void add_row(struct asker *a, const struct fleet_row *row, const struct facts *facts,
		    uint32_t stack, bool unnamed)
{
	uint32_t position = hash_intern(&a->rows, { *facts, stack });

	if (position == a->result->rows.len)
		vec_push(&a->result->rows, { .facts = *facts, .stack = stack });
	struct row *sum = &a->result->rows.items[position];

	sum->samples += row->samples;
	sum->weight += row->weight;
	sum->unnamed_weight += unnamed ? row->weight : 0;
	sum->squares += row->squares;
}

static struct error *visit_row(const struct fleet_row *row, void *data)
{
	struct asker *a = data;
	struct profile *p = a->profile;
	struct facts all = {}, facts = {};

	for (enum fleet_key key = 0; key < FLEET_KEY_COUNT; key++) {
		if (a->question.keys & BIT(key))
			all.of[fleet_fields[key]] = key == FLEET_SYMBOL ?
							    symbol_of(a, row->keys[key].text) :
							    fleet_fact_of(p, key, row->keys[key]);
	}
	const typeof(*a->events.items) *event = hash_find(&a->events, all.of[FIELD_EVENT]),
				       *image = hash_find(&a->images, all.of[FIELD_IMAGE]);

	if (!event || (!image && (a->by & BIT(FIELD_IMAGE_ROW))))
		return error_remedy(error_new("%s changed while it was being read",
					      p->recording->path),
				    "Ask again.");
	const struct event_info *info = &p->recording->events.items[event->position].info;

	all.of[FIELD_EVENT] = profile_text(p, info->name);
	all.of[FIELD_PMU] = profile_text(p, info->pmu);
	if (!filter_passes(&p->filter, &p->strings, &all, a->filtered_here & ~a->query->ignored))
		return NULL;
	bool cut = all.of[FIELD_STACK_STATE] == STACK_IS_TRUNCATED;

	if (a->filters_stacks && !stack_passes(a, row, cut))
		return NULL;
	hash_get(&a->result->events, all.of[FIELD_EVENT])->selected = true;
	all.of[FIELD_IMAGE_ROW] = image ? image->position : 0;
	all.of[FIELD_TIME] = (row->time - p->recording->start_time) / NS_PER_MS;
	if (p->with_arguments && !(a->by & BIT(FIELD_COMMAND)) && all.of[FIELD_COMMAND] != NO_VALUE)
		all.of[FIELD_PROCESS] = all.of[FIELD_COMMAND];
	for_each_field(field, a->by)
		facts.of[field] = all.of[field];

	uint32_t stack = a->query->by_stack ? stack_of(a, &a->result->stacks, row, cut) : 0;

	if (a->query->each) {
		struct sample sample = { row->time, row->weight, .event = event->position };

		a->result->samples += row->samples;
		a->query->each(a->result,
			       &(struct visit){ &facts, stack, &sample, {}, NULL, row->samples, 0 },
			       a->query->data);
	} else {
		add_row(a, row, &facts, stack, all.of[FIELD_UNNAMED]);
	}
	return NULL;
}

struct error *fleet_query_run(struct http *http, struct profile *profile, const struct query *query,
			      uint64_t by, struct result *ret)
{
	_cleanup_(asker_deinit) struct asker a = {
		.http = http, .profile = profile, .query = query, .result = ret, .by = by
	};

	TRY(check_query(query, profile));
	TRY(choose_rows(&a));
	index_catalogue(&a);
	list_build_qualifiers(&a);
	if (query->by_stack || (by & BIT(FIELD_SYMBOL)))
		by |= BIT(FIELD_UNNAMED);
	if (profile->with_arguments)
		by |= BIT(FIELD_COMMAND);
	a.filters_stacks = profile->filter.fields & ~query->ignored & BIT(FIELD_STACK);
	a.question.by_stack = query->by_stack || a.filters_stacks;
	a.question.keys = fleet_keys_of(by | a.filtered_here |
					(a.question.by_stack ? BIT(FIELD_STACK_STATE) : 0));
	a.question.interval = (by & BIT(FIELD_TIME)) || query->each ? query->interval : 0;
	TRY(fleet_ask(http, profile->recording, &a.question, visit_row, &a));
	ret->filtered_flat_stacks = stack_filter_saw_no_callers(&a.stack_filter);
	return NULL;
}
