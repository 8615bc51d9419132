// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/wall_clock/kept_stack.h"

struct kept_stack *kept_stack_create(uint32_t event, bool is_of_wait)
{
	struct kept_stack *kept = new0(struct kept_stack);

	*kept = (struct kept_stack){ .references = 1, .event = event, .is_of_wait = is_of_wait };
	return kept;
}

void kept_stack_put(struct kept_stack *kept)
{
	if (!kept || --kept->references)
		return;
	for (size_t i = 0; i < kept->stack.depth; i++)
		image_put(kept->stack.places[i].image);
	machine_put(kept->domain);
	vec_deinit(&kept->waiting);
	free(kept->memory);
	free(kept);
}

void kept_stack_fill(struct kept_stack *kept, struct stack stack, const struct context_facts *facts,
		     struct machine *domain)
{
	const char **strings[] = { &kept->facts.process.name, &kept->facts.process.command,
				   &kept->facts.thread, &kept->facts.cgroup };
	size_t places_size = stack.depth * sizeof(*stack.places), size = places_size;

	kept->facts = *facts;
	array_for_each(string, strings)
		size += **string ? strlen(**string) + 1 : 0;
	kept->memory = xreallocarray(NULL, size, 1);
	char *space = mempcpy(kept->memory, stack.places, places_size);

	array_for_each(string, strings) {
		if (!**string)
			continue;
		const char *original = **string;

		**string = space;
		space = stpcpy(space, original) + 1;
	}
	for (size_t i = 0; i < stack.depth; i++)
		image_get(stack.places[i].image);
	kept->stack = (struct stack){ kept->memory, stack.depth, stack.end };
	kept->domain = machine_get(domain);
}

void kept_stack_store(const struct kept_stack *kept, const struct charge *charge,
		      struct segment_builder *segment)
{
	struct sample_record sample = { .event = kept->event,
					.cpu = charge->cpu,
					.weight = charge->weight };
	struct context_facts facts = kept->facts;
	bool is_steal = charge->state == STATE_RUNNABLE && facts.key.vcpu != UNKNOWN;

	facts.key.details.of[DETAIL_STATE] = state_names[is_steal ? STATE_STEAL : charge->state];
	segment_builder_add_sample(segment, &sample, charge->time,
				   segment_builder_context(segment, &facts), kept->stack);
}
