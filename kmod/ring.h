/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/*
 * A lock-free ring buffer with one producer (an interrupt handler) and one reader. The head and
 * tail positions count bytes, and wrap at 2^32.
 *
 * The producer keeps private copies of the size, the head and the drop count, and reads only the
 * tail from shared memory. A reader that corrupts the shared memory can therefore only make the
 * producer drop records.
 */
#ifndef OVPROF_KMOD_RING_H
#define OVPROF_KMOD_RING_H

#include "types.h"

/*
 * The ring needs no memory ordering beyond these two macros. If your compiler lacks the built-ins,
 * define both macros before you include this header.
 */
#ifndef OVPROF_LOAD_ACQUIRE
#define OVPROF_LOAD_ACQUIRE(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define OVPROF_STORE_RELEASE(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
#endif

/* The shared header. The padding gives the producer and the reader a cache line each. */
struct ovprof_ring {
	uint32_t size; /* of the data area, in bytes; a power of two */
	uint32_t head;
	uint32_t dropped; /* records that did not fit */
	uint32_t producer_padding[13];
	uint32_t tail;
	uint32_t reader_padding[15];
};
OVPROF_ASSERT_SIZE(ovprof_ring, 128);

struct ovprof_producer {
	struct ovprof_ring *ring;
	uint64_t *data;
	uint32_t size, head, dropped;
};

/* The caller owns @ring and @data, and must have zeroed @ring. */
static inline void ovprof_producer_init(struct ovprof_producer *p, struct ovprof_ring *ring,
					uint64_t *data, uint32_t size)
{
	p->ring = ring;
	p->data = data;
	p->size = ring->size = size;
	p->head = p->dropped = 0;
}

/*
 * Returns the number of unread bytes. The acquire ensures that the reader has finished with the
 * bytes before the tail, before the producer overwrites them.
 */
static inline uint32_t ovprof_ring_used(const struct ovprof_producer *p)
{
	return p->head - OVPROF_LOAD_ACQUIRE(&p->ring->tail);
}

static inline void ovprof_ring_drop(struct ovprof_producer *p, uint32_t count)
{
	p->dropped += count;
	OVPROF_STORE_RELEASE(&p->ring->dropped, p->dropped);
}

/*
 * Appends a record of @size bytes, which must be a multiple of 8. If the record does not fit,
 * counts it as dropped and returns false.
 */
static inline bool ovprof_ring_write(struct ovprof_producer *p, const uint64_t *record,
				     uint32_t size)
{
	uint32_t used = ovprof_ring_used(p), at = p->head & (p->size - 1), i;

	if (used > p->size || size > p->size - used) {
		ovprof_ring_drop(p, 1);
		return false;
	}
	for (i = 0; i < size / 8; i++)
		p->data[(at / 8 + i) & (p->size / 8 - 1)] = record[i];
	p->head += size;
	/* The release makes the record visible before the new head. */
	OVPROF_STORE_RELEASE(&p->ring->head, p->head);
	return true;
}

#endif
