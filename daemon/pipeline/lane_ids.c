// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/lane_ids.h"

void lane_ids_deinit(struct lane_ids *ids)
{
	vec_deinit(&ids->frames);
	vec_deinit(&ids->nodes);
	vec_deinit(&ids->contexts);
}

static void extend(id_map *map, size_t count, uint32_t *next_id)
{
	while (count--)
		vec_push(map, (*next_id)++);
}

static uint32_t stack_id(const struct lane_ids *ids, uint32_t stack)
{
	return stack < STACK_FIRST ? stack : STACK_FIRST + ids->nodes.items[stack - STACK_FIRST];
}

void lane_ids_translate(struct lane_ids *ids, struct segment_counts *segment,
			struct dictionary *added, struct samples *samples)
{
	extend(&ids->frames, added->frames.len, &segment->frames);
	extend(&ids->nodes, added->nodes.len, &segment->nodes);
	extend(&ids->contexts, added->contexts.len, &segment->contexts);
	vec_for_each(node, &added->nodes)
		*node = (struct stack_node){ stack_id(ids, node->parent),
					     ids->frames.items[node->frame] };
	vec_for_each(sample, &samples->list) {
		sample->stack = stack_id(ids, sample->stack);
		sample->context = ids->contexts.items[sample->context];
	}
}
