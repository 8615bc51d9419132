// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/summary.h"

#include "report/analysis/explain.h"

static int compare_shares(const void *a, const void *b)
{
	const struct unnamed_share *x = a, *y = b;

	return COMPARE(y->percent, x->percent) ?: strcmp(x->image->path, y->image->path);
}

static void add_to_share(struct unnamed_share *share, const struct image_info *image,
			 const struct row *row, double percent)
{
	share->image = share->image ?: image;
	share->samples += row->samples;
	share->percent += percent;
}

static bool has_unnamed_functions(const struct recording *r)
{
	vec_for_each(function, &r->functions) {
		if (function->info.unnamed)
			return true;
	}
	return false;
}

static void add_callers(const struct recording *r, const struct result *result,
			const struct row *row, struct unnamed_list *list)
{
	const struct stack_tree *tree = &result->stacks;
	double percent = overall_percent(result, row, row->weight);
	size_t number = row - result->rows.items + 1;
	bool any = false;

	for (uint32_t id = stack_tree_node(tree, row->stack)->parent; id >= STACK_FIRST;
	     id = stack_tree_node(tree, id)->parent) {
		const struct site *site = &tree->sites.items[stack_tree_node(tree, id)->frame];

		if (!site->key.unnamed)
			continue;
		struct unnamed_share *share =
			hash_get(&list->shares, { site->key.image, site->key.unnamed });

		if (share->last_row != number)
			add_to_share(share, &r->images.items[site->image_row].info, row, percent);
		share->last_row = number;
		any = true;
	}
	list->samples += any ? row->samples : 0;
	list->percent += any ? percent : 0;
}

static struct error *count_unnamed_callers(struct profile *profile, struct unnamed_list *ret)
{
	_cleanup_result_ struct result result = {};

	TRY(query_run(profile, &(struct query){ .by_stack = true, .for_unnamed = true }, &result));
	vec_for_each(row, &result.rows) {
		if (row->samples)
			add_callers(profile->recording, &result, row, ret);
	}
	vec_sort(&ret->shares, compare_shares);
	return NULL;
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
		if (of[FIELD_STACK_STATE] >= STACK_IS_TRUNCATED) {
			truncations_add(&ret->truncations, stack_state_end(of[FIELD_STACK_STATE]),
					row->samples, percent);
			ret->truncated_stacks += row->samples;
			ret->truncated_percent += percent;
		}
		if (!of[FIELD_UNNAMED] || !row->samples)
			continue;
		add_to_share(hash_get(&ret->unnamed.shares, { of[FIELD_IMAGE], of[FIELD_UNNAMED] }),
			     &profile->recording->images.items[of[FIELD_IMAGE_ROW]].info, row,
			     percent);
		ret->unnamed.samples += row->samples;
		ret->unnamed.percent += percent;
	}
	vec_sort(&ret->unnamed.shares, compare_shares);
	return ret->stacks && has_unnamed_functions(profile->recording) ?
		       count_unnamed_callers(profile, &ret->unnamed_callers) :
		       NULL;
}

void summary_deinit(struct summary *summary)
{
	result_deinit(&summary->totals);
	vec_deinit(&summary->truncations);
	hash_deinit(&summary->unnamed.shares);
	hash_deinit(&summary->unnamed_callers.shares);
}

bool summary_has_part(struct profile *profile, const struct event_total *event,
		      const struct recorded_event *part)
{
	return streq(part->info.name, event->info->name) &&
	       profile_selects_run(profile, &profile->recording->runs.items[part->run].info);
}

bool summary_count(struct profile *profile, const struct event_total *event, struct count_sum *ret)
{
	const struct recording *r = profile->recording;
	bool found = false;

	*ret = (struct count_sum){};
	vec_for_each(count, &r->counts) {
		const struct recorded_event *part = &r->events.items[count->event];

		if (summary_has_part(profile, event, part)) {
			count_sum_add(ret, &part->info, count);
			found = true;
		}
	}
	return found;
}

void summary_pmus(struct profile *profile, const struct event_total *event, word_list *ret)
{
	vec_for_each(part, &profile->recording->events) {
		bool is_new = part->info.pmu && summary_has_part(profile, event, part);

		vec_for_each(pmu, ret)
			is_new = is_new && !streq(*pmu, part->info.pmu);
		if (is_new)
			vec_push(ret, part->info.pmu);
	}
}
