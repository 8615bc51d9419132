// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/query.h"

#include <math.h>

#include "report/query/backend.h"

struct facts query_event_facts(struct profile *p, const struct recorded_event *event)
{
	const struct recorded_run *run = &p->recording->runs.items[event->run];
	struct facts facts = {};

	facts.of[FIELD_EVENT] = profile_text(p, event->info.name);
	facts.of[FIELD_PMU] = profile_text(p, event->info.pmu);
	facts.of[FIELD_SESSION] = profile_text(p, run->info.session);
	facts.of[FIELD_HOST] = profile_text(p, run->info.host);
	facts.of[FIELD_REPEAT] = run->repeat ?: NO_VALUE;
	facts.of[FIELD_LABELS] = NO_VALUE;
	facts.of[FIELD_PERIOD] = event->info.period ?: NO_VALUE;
	/* As in OProfile, an event without one has 0. */
	facts.of[FIELD_UNIT_MASK] = MAX(event->info.unit_mask, 0);
	return facts;
}

static void list_event(struct profile *p, const struct query *query,
		       const struct recorded_event *event, struct result *ret)
{
	/* In a fleet, labels belong to the samples. */
	uint64_t filtered = p->filter.fields & ~query->ignored & EVENT_FIELDS & ~BIT(FIELD_LABELS);
	struct facts facts = query_event_facts(p, event);
	struct event_total *total = hash_get(&ret->events, facts.of[FIELD_EVENT]);
	bool passes = filter_passes(&p->filter, &p->strings, &facts, filtered);

	if (total->selected && !passes)
		return;
	if (total->selected && event_is_sampled(total->info)) {
		if (!event_is_sampled(&event->info))
			return;
		total->rates_differ |= event->info.period != total->info->period ||
				       event->info.frequency != total->info->frequency;
	}
	total->info = &event->info;
	total->selected = passes;
}

static void list_events(struct profile *p, const struct query *query, struct result *ret)
{
	const struct recording *r = p->recording;

	if (query->chunks) {
		uint32_t run = recording_segment(r, query->chunks->segment)->run;

		vec_for_each(position, &r->runs.items[run].events)
			list_event(p, query, &r->events.items[*position], ret);
	} else {
		vec_for_each(event, &r->events)
			list_event(p, query, event, ret);
	}
}

struct ordering {
	const struct profile *profile;
	uint64_t by;
};

/* Ties go by value, so that the order does not depend on how the rows were reached. */
static int compare_rows(const void *a, const void *b, void *data)
{
	const struct row *x = a, *y = b;
	const struct ordering *how = data;
	int order = COMPARE(x->event, y->event)					      ?:
			    COMPARE(x->facts.of[FIELD_TIME], y->facts.of[FIELD_TIME]) ?:
			    COMPARE(y->weight, x->weight)			      ?:
			    COMPARE(y->samples, x->samples);

	if (order)
		return order;
	for_each_field(field, how->by) {
		uint64_t left = x->facts.of[field], right = y->facts.of[field];

		if (left == right)
			continue;
		if (!fields[field].is_text || left == NO_VALUE || right == NO_VALUE)
			return COMPARE(left, right);
		return strcmp(field_string(&how->profile->strings, field, left),
			      field_string(&how->profile->strings, field, right));
	}
	return COMPARE(x->stack, y->stack);
}

static void sum_and_sort(struct ordering how, struct result *result)
{
	vec_for_each(row, &result->rows) {
		row->event = hash_intern(&result->events, row->facts.of[FIELD_EVENT]);
		const struct event_info *info = result->events.items[row->event].info;

		/*
		 * A wait's length is exact, however large its weight. Time off the CPU is taken to
		 * be as certain as the same time on it.
		 */
		if (info && event_is_wall_clock(info))
			row->squares = (double)row->weight * (double)info->period;
		result->events.items[row->event].samples += row->samples;
		result->events.items[row->event].weight += row->weight;
		result->events.items[row->event].squares += row->squares;
		result->samples += row->samples;
	}
	if (result->rows.len)
		qsort_r(result->rows.items, result->rows.len, sizeof(struct row), compare_rows,
			&how);
}

struct error *query_run(struct profile *profile, const struct query *query, struct result *ret)
{
	uint64_t by = query->by | BIT(FIELD_EVENT);

	/* The host's kernel and a guest's have the same functions, and here the same domain. */
	if ((by & BIT(FIELD_DOMAIN)) && ((by & BIT(FIELD_IMAGE)) || query->by_stack))
		by |= BIT(FIELD_HOSTED);
	/* Likewise, a VMM's ids are the host's, and can equal those of a process in its guest. */
	if ((by & BIT(FIELD_DOMAIN)) && (by & (BIT(FIELD_PID) | BIT(FIELD_TID))))
		by |= BIT(FIELD_HOSTED);
	list_events(profile, query, ret);
	ret->stacks.for_unnamed = query->for_unnamed;
	ret->stacks.detail = query->site_detail;
	ret->is_wider = query->ignored & profile->filter.fields;
	struct error *err = profile->backend->query(profile, query, by, ret);

	sum_and_sort((struct ordering){ profile, by }, ret);
	return err;
}

double result_percent_of_all(struct profile *profile, const struct result *result)
{
	_cleanup_result_ struct result all = {};
	double samples = 0;

	if (failed(query_run(profile,
			     &(struct query){ .ignored = UINT64_MAX, .ignores_time = true }, &all)))
		return NAN;
	vec_for_each(event, &result->events)
		samples += weighted_samples(hash_get(&all.events, event->key), event->weight);
	return all.samples ? 100 * samples / (double)all.samples : 0;
}

void result_deinit(struct result *result)
{
	vec_deinit(&result->rows);
	hash_deinit(&result->events);
	stack_tree_deinit(&result->stacks);
	hash_deinit(&result->frames);
}

struct interval row_interval(const struct result *result, const struct row *row)
{
	const struct event_total *event = &result->events.items[row->event];
	struct interval share =
		share_interval((struct estimate){ (double)row->weight, row->squares },
			       (struct estimate){ (double)event->weight, event->squares });

	return (struct interval){ 100 * share.low, 100 * share.high };
}

int64_t round_interval(int64_t least, int64_t unit)
{
	for (int i = 0; unit < least; i++)
		unit = i % 3 == 1 ? unit / 2 * 5 : unit * 2;
	return unit;
}
