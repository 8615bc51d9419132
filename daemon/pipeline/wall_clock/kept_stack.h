/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sample's stack and context, kept so that time can be charged to them later and more than once.
 * While the sample is parked, the charges wait here.
 */
#ifndef OVPROF_DAEMON_PIPELINE_WALL_CLOCK_KEPT_STACK_H
#define OVPROF_DAEMON_PIPELINE_WALL_CLOCK_KEPT_STACK_H

#include "daemon/machine/machine.h"
#include "daemon/pipeline/segment_builder.h"

struct charge {
	int64_t time;
	uint64_t weight;
	int32_t cpu;
	enum state state;
};

struct kept_stack {
	unsigned int references;
	uint32_t event;
	bool is_of_wait;
	VEC(struct charge) waiting;

	/* These are set by kept_stack_fill(). */
	struct stack stack;
	struct context_facts facts;
	struct machine *domain;
	void *memory; /* for the places and the strings */
};

/* It has one reference. */
struct kept_stack *kept_stack_create(uint32_t event, bool is_of_wait);
void kept_stack_put(struct kept_stack *kept);
DEFINE_CLEANUP(struct kept_stack, kept_stack_put)

static inline struct kept_stack *kept_stack_get(struct kept_stack *kept)
{
	kept->references++;
	return kept;
}

/* Copies @stack and @facts, whose domain is that of the machine @domain. */
void kept_stack_fill(struct kept_stack *kept, struct stack stack, const struct context_facts *facts,
		     struct machine *domain);
/* Adds a sample to the segment. @kept must have been filled. */
void kept_stack_store(const struct kept_stack *kept, const struct charge *charge,
		      struct segment_builder *segment);

#endif
