// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/summary.h"

#include "report/analysis/explain.h"

static int compare_shares(const void *a, const void *b)
{
	const struct unnamed_share *x = a, *y = b;

	return COMPARE(y->percent, x->percent) ?: strcmp(x->image->path, y->image->path);
}

struct error *summary_build(struct profile *profile, struct summary *ret)
{
	struct query query = { .by = BIT(FIELD_IMAGE) | FIELDS(FIELD_UNNAMED, FIELD_STACK_STATE) };

	TRY(query_run(profile, &query, &ret->totals));
	TRY(explain_filter(profile, &ret->totals));
	vec_for_each(row, &ret->totals.rows) {
		const uint64_t *of = row->facts.of;
		double percent = overall_percent(&ret->totals, row, row->weight);

		if (of[FIELD_STACK_STATE] != STACK_IS_FLAT)
			ret->stacks = ret->totals.samples;
		if (of[FIELD_STACK_STATE] == STACK_IS_TRUNCATED) {
			ret->truncated_stacks += row->samples;
			ret->truncated_percent += percent;
		}
		if (!of[FIELD_UNNAMED] || !row->samples)
			continue;
		struct unnamed_share *share =
			hash_get(&ret->unnamed, { of[FIELD_IMAGE], of[FIELD_UNNAMED] });

		share->image = share->image ?:
				       &profile->recording->images.items[of[FIELD_IMAGE_ROW]].info;
		share->samples += row->samples;
		share->percent += percent;
		ret->unnamed_samples += row->samples;
		ret->unnamed_percent += percent;
	}
	vec_sort(&ret->unnamed, compare_shares);
	return NULL;
}

void summary_deinit(struct summary *summary)
{
	result_deinit(&summary->totals);
	hash_deinit(&summary->unnamed);
}

bool summary_count(const struct profile *profile, const struct event_total *event,
		   struct count_sum *ret)
{
	const struct recording *r = profile->recording;
	bool found = false;

	*ret = (struct count_sum){};
	vec_for_each(count, &r->counts) {
		const struct event_info *part = &r->events.items[count->event].info;

		if (streq(part->name, event->info->name)) {
			count_sum_add(ret, part, count);
			found = true;
		}
	}
	return found;
}

void summary_pmus(const struct profile *profile, const struct event_total *event, word_list *ret)
{
	vec_for_each(part, &profile->recording->events) {
		bool is_new = part->info.pmu && streq(part->info.name, event->info->name);

		vec_for_each(pmu, ret)
			is_new = is_new && !streq(*pmu, part->info.pmu);
		if (is_new)
			vec_push(ret, part->info.pmu);
	}
}
