// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/fleet/push.h"

#include "report/fleet/fields.h"
#include "report/query/query.h"
#include "store/event_name.h"

static void name_stack(const struct profile *profile, const struct stack_tree *tree, uint32_t leaf,
		       struct fleet_row *ret)
{
	size_t depth = 0;

	for (uint32_t id = leaf; id >= STACK_FIRST; id = stack_tree_node(tree, id)->parent)
		depth++;
	ret->stack.len = 0;
	vec_extend_to(&ret->stack, depth);
	for (uint32_t id = leaf; depth; id = stack_tree_node(tree, id)->parent) {
		const struct site *site = &tree->sites.items[stack_tree_node(tree, id)->frame];

		ret->stack.items[--depth] =
			(struct fleet_frame){ profile_string(profile, site->key.image),
					      profile_string(profile, site->key.symbol),
					      site->inlined_only };
	}
}

static struct error *push_part(struct fleet_writer *writer, const struct chunk_range *chunks,
			       void *data)
{
	struct profile *profile = data;
	struct query query = { .by = BIT(FIELD_TIME),
			       .by_stack = true,
			       .interval = NS_PER_S,
			       .from_epoch = true,
			       .chunks = chunks };
	_cleanup_result_ struct result result = {};
	struct fleet_row named = {};

	query.by |= BIT(FIELD_PMU);
	array_for_each(field, fleet_fields)
		query.by |= *field != FIELD_COMMAND || profile->with_arguments ? BIT(*field) : 0;
	struct error *err = query_run(profile, &query, &result);

	for (size_t i = 0; !err && i < result.rows.len; i++) {
		const struct row *row = &result.rows.items[i];
		_cleanup_free_ char *event =
			event_name_on_pmu(profile_string(profile, row->facts.of[FIELD_EVENT]),
					  profile_string(profile, row->facts.of[FIELD_PMU]));

		for (enum fleet_key key = 0; key < FLEET_KEY_COUNT; key++)
			named.keys[key] =
				fleet_value_of(profile, key, row->facts.of[fleet_fields[key]]);
		named.keys[FLEET_EVENT].text = event;
		name_stack(profile, &result.stacks, row->stack, &named);
		named.time = (int64_t)row->facts.of[FIELD_TIME] * NS_PER_MS;
		named.samples = row->samples;
		named.weight = row->weight;
		named.squares = row->squares;
		err = fleet_writer_add(writer, &named);
	}
	vec_deinit(&named.stack);
	return err;
}

struct error *profile_push(struct profile *profile, struct fleet_writer *writer,
			   struct fleet_progress *ret)
{
	symbolizer_name_every_build(profile->symbolizer);
	return fleet_writer_push(writer, profile->recording, push_part, profile, ret);
}
