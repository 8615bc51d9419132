// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/sample_list.h"

static void add_sample(const struct result *result _unused_, const struct visit *visit, void *data)
{
	const struct sample *sample = visit->sample;
	struct sample_list *list = data;

	vec_push(&list->samples,
		 { sample->time, visit->position, sample->weight, visit->stack,
		   hash_intern(&list->facts, *visit->facts), sample->event, sample->cpu });
	list->had_readings |= visit->readings.len > 0;
}

struct error *sample_list_fill(struct sample_list *list, struct profile *profile,
			       struct query query, struct result *result)
{
	query.each = add_sample;
	query.data = list;
	return query_run(profile, &query, result);
}

void sample_list_deinit(struct sample_list *list)
{
	vec_deinit(&list->samples);
	hash_deinit(&list->facts);
}
