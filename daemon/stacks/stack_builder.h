/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns the addresses of a sample into a stack of places, with its kernel and user halves joined.
 */
#ifndef OVPROF_DAEMON_STACKS_STACK_BUILDER_H
#define OVPROF_DAEMON_STACKS_STACK_BUILDER_H

#include "base/limits.h"
#include "daemon/stacks/unwind.h"

/* A zeroed one is ready for use. */
struct stack_builder {
	struct unwinder unwinder;
	user_frames user_frames;
	struct mapping_position last_mapping; /* worth trying first, in whichever process */
	const struct site *site;

	/* The result. It is valid until the next record. */
	struct job *
		awaited; /* if it is set, building again after this job would give a better stack */
	size_t depth;
	struct place places[MAX_STACK_DEPTH]; /* innermost first */
};

void stack_builder_deinit(struct stack_builder *b);
/* Fills in `places` with at least one, and returns why there are no more. */
enum stack_end stack_builder_build(struct stack_builder *b, const struct site *site,
				   const struct sample_record *sample);

#endif
