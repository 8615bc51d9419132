/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cycle-by-cycle software model of the MSC8251's performance monitor, and of the DMA and RapidIO
 * traffic that it counts. To be an independent check, it shares no definitions with the driver. It
 * also keeps exact event counts, which register writes cannot change, for tests to compare with.
 */
#ifndef OVPROF_SIM_MONITOR_MODEL_H
#define OVPROF_SIM_MONITOR_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#define MODEL_BASE 0xfffbb800u
#define MODEL_COUNTERS 9
#define MODEL_SELECTS 128
#define MODEL_THRESHOLDS 64

enum model_fault {
	FAULT_NONE,
	FAULT_FROZEN,	 /* FAC cannot be cleared */
	FAULT_MASKED,	 /* PMIE cannot be set */
	FAULT_UNROUTED,	 /* the interrupt does not reach the core */
	FAULT_UNCLEARED, /* later overflows no longer raise the interrupt */
	FAULT_QUIET,	 /* the traffic raises no events */
	FAULT_ZEROING,	 /* any write zeroes a counter */
	FAULT_SWAPPED,	 /* not a fault: PMC0 has its high word first */
};

/* To initialize: zero the struct, set `fault` and `burst`, and call monitor_model_reset(). */
struct monitor_model {
	enum model_fault fault;
	uint32_t burst; /* how many events a DMA read counts as */

	uint32_t global, control[MODEL_COUNTERS], threshold[MODEL_COUNTERS];
	uint64_t counter[MODEL_COUNTERS];
	uint32_t running;		  /* mask of the counters 1 to 8 with FC clear */
	uint8_t carry_in[MODEL_COUNTERS]; /* cycles until a counter's carry arrives */
	bool line, pending;		  /* interrupt line, and the controller's latch */
	uint32_t overflows;

	uint32_t dma_left, dma_cycles, send_left, send_cycles;
	uint32_t inbound, inbound_cycles, random;

	/* Cycles, unfrozen and frozen, during which any of the counters 1 to 8 had FC clear. */
	uint64_t armed_cycles, frozen_cycles;
	uint64_t counted[MODEL_COUNTERS][MODEL_SELECTS][MODEL_THRESHOLDS];
	uint64_t raised_while_frozen;
	/* How often an overflow has frozen the counters, and for how many cycles in all. */
	uint64_t freezes, freeze_cycles;
	bool frozen_by_overflow;
	uint32_t bad_writes; /* writes that set reserved bits, or hit no register */
};

/* Resets the registers and the traffic, but keeps the exact counts. */
void monitor_model_reset(struct monitor_model *m);
void monitor_model_cycle(struct monitor_model *m);
uint32_t monitor_model_read(const struct monitor_model *m, uint32_t offset);
void monitor_model_write(struct monitor_model *m, uint32_t offset, uint32_t value);

#endif
