/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One CPU's perf_event ring, as a stream. A dummy event on ovprof itself owns it and the real
 * events are redirected into it, so it outlives any thread and its size is settled before they
 * open.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_RING_H
#define OVPROF_DAEMON_SOURCES_PERF_RING_H

#include "daemon/run/run_loop.h"
#include "daemon/sources/perf/decoder.h"
#include "daemon/sources/stack_pieces.h"
#include "daemon/stream/stream.h"

struct perf_ring {
	struct stream stream;
	struct perf_decoder *decoder;
	int fd, cpu;
	struct perf_event_mmap_page *page;
	const uint8_t *data;
	uint64_t size, largest_record;
	uint64_t head, tail, released;
	struct cursor record; /* the one peeked at */
	uint8_t *joined;      /* room for a record that wraps around */
	/* A record may have been dropped, or was malformed. Whoever cares clears this. */
	bool was_full;
	uint64_t capture_id; /* of the event that the capture program writes through, or 0 */
	bool only_guests_have_pieces;
	struct stack_pieces pieces, guest_pieces;
	struct perf_sched sched;
	bool reports_gaps; /* with RECORD_GAP, as soon as it has read the last record before one */
	bool may_have_gap; /* after the records that it has seen */
};

/* @memory has the control page, and then the data. */
void perf_ring_init_over(struct perf_ring *ring, void *memory, uint64_t size, int cpu,
			 struct perf_decoder *decoder);
struct error *perf_ring_init(struct perf_ring *ring, struct perf_event_attr *owner, int32_t tid,
			     int cpu, uint64_t size, struct perf_decoder *decoder);
void perf_ring_deinit(struct perf_ring *ring);

/* By CPU number; NULL where there is none. A zeroed one is empty. */
typedef VEC(struct perf_ring *) perf_rings;

/*
 * Maps a ring of @size bytes, a power of two, for each of @cpus. They become readable once they
 * hold @watermark bytes. If locked memory is short, the error's errnum is EPERM or ENOMEM.
 */
struct error *perf_rings_init(perf_rings *rings, const struct cpu_set *cpus, uint64_t size,
			      uint32_t watermark, struct perf_decoder *decoder);
void perf_rings_deinit(perf_rings *rings);
/*
 * Maps in every page now. Older kernels do it on first use, and those faults would be sampled too.
 */
void perf_rings_touch(const perf_rings *rings);
/* @streams may be NULL. */
void perf_rings_register(const perf_rings *rings, stream_list *streams, poll_list *fds);

/*
 * The kernel reports a ring's drops only with the next record that fits. This causes such a record,
 * in the format of events with @sample_type.
 */
void perf_ring_provoke_record(const struct perf_ring *ring, uint64_t sample_type);
/* Whether its largest record would not fit. */
bool perf_ring_is_full(const struct perf_ring *ring);
/* Emits the records of one type that the ring holds, and leaves them there. */
void perf_ring_look_ahead(const struct perf_ring *ring, uint32_t type, struct sink *sink);

#endif
