/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the addresses of a sample into a stack of places, kernel and user halves joined. */
#ifndef OVPROF_DAEMON_STACKS_STACK_BUILDER_H
#define OVPROF_DAEMON_STACKS_STACK_BUILDER_H

#include "base/limits.h"
#include "daemon/machine/kernel_space.h"
#include "daemon/machine/tasks.h"
#include "daemon/stacks/unwind.h"

struct locator {
	const struct origin *origin;

	struct kernel_code kernel;
	struct unwinder unwinder;
	int64_t maps_valid_from; /* before this, map records may be missing */
	int64_t last_jit_use;
	_Atomic uint64_t jit_memory;
	size_t last_mapping; /* a position worth trying first, in whichever process */
	struct image *unknown;

	/* The sample in hand. */
	struct process *process;
	int64_t time;
	user_frames user_frames;
	size_t depth;
	struct place places[MAX_STACK_DEPTH]; /* innermost first */
};

struct error *locator_init(struct locator *l, const struct origin *origin,
			   const struct finder *finder, struct notes *notes);
void locator_deinit(struct locator *l);
/*
 * Fills in `places` with at least one, which hold until the next record. Returns false if the stack
 * is cut.
 */
bool locator_locate(struct locator *l, struct process *process, const struct sample_record *sample,
		    int64_t time);

#endif
