/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reading side of one of the module's rings, as a stream. */
#ifndef OVPROF_DAEMON_SOURCES_MODULE_RING_H
#define OVPROF_DAEMON_SOURCES_MODULE_RING_H

#include "base/error.h"
#include "daemon/sources/stack_pieces.h"
#include "daemon/stream/stream.h"
#include "kmod/linux/abi.h"

struct kmod_ring {
	struct stream stream;
	int cpu;
	struct ovprof_ring *shared;
	const uint64_t *data;
	uint32_t size, head, tail, dropped;
	uint32_t nr_events;
	int64_t throttled_since[OVPROF_MAX_EVENTS];
	union {
		struct ovprof_sample sample;
		uint64_t words[sizeof(struct ovprof_sample) / sizeof(uint64_t) + OVPROF_MAX_FRAMES];
	} record; /* the one peeked at */
	struct stack_pieces pieces;
	struct ovprof_piece_buffer joined; /* a piece that wraps around */
};

struct error *kmod_ring_create(int device, int cpu, const struct ovprof_arm *request,
			       struct kmod_ring **ret);
void kmod_ring_destroy(struct kmod_ring *ring);

#endif
