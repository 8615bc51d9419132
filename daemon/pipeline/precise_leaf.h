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

/* Returns the id of the stack that the leaf's node should hang from. */
uint32_t precise_leaf_parent(const struct record_names *names, const struct precise_leaf *leaf);

#endif
