/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the true caller of a precise sample.
 *
 * With PEBS or IBS the CPU saves the sampled address itself, and the kernel reads the stack at an
 * interrupt some instructions later. By then the function may have returned, or called another. The
 * sampled function keeps a caller only if it is still on that stack. Otherwise its stack is
 * truncated.
 */
#ifndef OVPROF_DAEMON_PIPELINE_PRECISE_LEAF_H
#define OVPROF_DAEMON_PIPELINE_PRECISE_LEAF_H

#include "daemon/pipeline/record_names.h"

struct outer_frame {
	struct place place;
	uint32_t parent; /* the id of the stack that it hangs from */
};

/* A stack node whose place is PLACE_BEFORE_INTERRUPT or PLACE_UNCONFIRMED. */
struct precise_leaf {
	uint32_t node; /* its position in the batch */
	uint32_t nr_outer;
	struct place place;
	struct outer_frame outer[4]; /* the next places on its stack; skid seldom goes deeper */
};

/* Returns the id of the stack that the node should hang from, in place of @parent. */
uint32_t precise_leaf_parent(const struct namer *namer, const struct precise_leaf *leaf,
			     uint32_t parent);

#endif
