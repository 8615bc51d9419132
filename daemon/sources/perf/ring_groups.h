/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Divides the rings of samples between threads. A decoder has state, so each group has its own.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_RING_GROUPS_H
#define OVPROF_DAEMON_SOURCES_PERF_RING_GROUPS_H

#include "daemon/sources/perf/ring.h"

/* A zeroed one has no groups. */
typedef VEC(struct group_decoder {
	struct perf_decoder decoder;
	char padding[128]; /* so that two threads write to no cache line in common */
}) group_decoders;

void group_decoders_deinit(group_decoders *decoders);
/* Call this once @from has the events, and whenever it has gained any. */
void group_decoders_update(group_decoders *decoders, const struct perf_decoder *from);

/* Puts each ring in one of @nr_groups groups, and gives it that group's decoder. */
void perf_rings_divide(const perf_rings *rings, const struct cpu_set *busy, unsigned int nr_groups,
		       group_decoders *decoders_ret, struct stream_groups *ret);

#endif
