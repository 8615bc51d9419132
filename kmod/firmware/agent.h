/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/*
 * The agent is the chip-independent half of a firmware driver. It maintains the control block
 * (control.h), takes requests from the host, and writes samples to the ring buffer. The other half,
 * called a port, programs the chip's counters.
 *
 * A port must call these functions either from its interrupt handler, or while that handler cannot
 * run.
 */
#ifndef OVPROF_KMOD_FIRMWARE_AGENT_H
#define OVPROF_KMOD_FIRMWARE_AGENT_H

#include "board.h"

#define OVPROF_LOAD_ACQUIRE(p) (ovprof_board_invalidate(p, sizeof(*(p))), *(volatile uint32_t *)(p))
#define OVPROF_STORE_RELEASE(p, value) \
	(*(volatile uint32_t *)(p) = (value), ovprof_board_clean(p, sizeof(*(p))))
#include "control.h"

/* In bytes; a power of two. See struct ovprof_record for the size of a sample. */
#ifndef OVPROF_RING_SIZE
#define OVPROF_RING_SIZE 16384
#endif

/* At most 32. */
#ifndef OVPROF_MAX_REGIONS
#define OVPROF_MAX_REGIONS 8
#endif

struct ovprof_shared {
	struct ovprof_control control;
	uint32_t data[OVPROF_RING_SIZE / 4];
	struct ovprof_region regions[OVPROF_MAX_REGIONS];
};

extern struct ovprof_shared ovprof_control;

void ovprof_agent_init(enum ovprof_port port, uint32_t clock_hz, uint32_t registers,
		       const void *identity, size_t identity_size);

/* Bracket every change to the status with these, so the host can detect a torn read. */
void ovprof_agent_begin(void);
void ovprof_agent_end(void);

/* Returns the host's request and marks it as taken, or returns NULL if there is no new one. */
const struct ovprof_request *ovprof_agent_request(void);

/*
 * Copies @request to `armed` and zeroes the totals. If @request has no slots, only sets the state
 * to stopped.
 */
void ovprof_agent_arm(const struct ovprof_request *request);

/*
 * Draws the length of the next period of @slot, which is at most @longest. The lengths are spread
 * evenly around the armed period, so that no loop in the firmware can keep step with the samples.
 */
uint32_t ovprof_agent_period(uint32_t slot, uint32_t longest);

/* Adds @cycles to the status, with the time that the board's timer has measured meanwhile. */
void ovprof_agent_advance(uint32_t cycles);

/* Writes a sample for @slot to the ring, with the current totals as its readings. */
void ovprof_agent_record(uint32_t slot, uint32_t weight, const struct ovprof_interrupted *at);

/* Returns the position of the region @name in the table plus one, or 0 if the table is full. */
unsigned int ovprof_agent_region(const char *name);

/*
 * Starts or ends a pass through a region, at the current totals. @own_cycles is how many of the
 * cycles so far were the driver's, which a pass leaves out.
 */
void ovprof_agent_pass(struct ovprof_region *region, bool starts, uint64_t own_cycles);

#endif
