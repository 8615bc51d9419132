/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/*
 * The control block is the only memory that the host and the firmware share. The host finds its
 * address from a symbol in the firmware's ELF file.
 *
 * All fields are in the target's byte order, and the layout has no implicit padding on any target.
 * The host writes only `request` and `ring.tail`, and these never share a 64-byte cache line with
 * fields that the target writes.
 */
#ifndef OVPROF_KMOD_FIRMWARE_CONTROL_H
#define OVPROF_KMOD_FIRMWARE_CONTROL_H

#include "../ring.h"

#define OVPROF_CONTROL_SYMBOL "ovprof_control"
#define OVPROF_CONTROL_MAGIC 0x4f565043 /* OVPC */
#define OVPROF_CONTROL_VERSION 2
#define OVPROF_MAX_SLOTS 9
#define OVPROF_IDENTITY_SIZE 36
#define OVPROF_MAX_STACK_COPY 32768
#define OVPROF_TASK_NAME_SIZE 16

enum ovprof_port {
	OVPROF_PORT_MSC8251 = 1,
	OVPROF_PORT_SYSTICK
};

/* The configuration of one event. Slot 0 is always the port's clock. */
struct ovprof_slot {
	uint32_t counter, select, threshold;
	uint32_t period;		    /* at most 2^31; 0 to count without sampling */
	uint32_t high_counter, high_select; /* the upper counter of a chain, or 0 */
};

enum ovprof_request_flags {
	OVPROF_REGIONS_ONLY = 1, /* count and sample only inside regions, and measure each pass */
	OVPROF_FIXED_PERIOD = 2, /* do not vary the periods */
	OVPROF_KEEP_LAST = 4	 /* a full ring drops its oldest samples; only for a dump */
};

struct ovprof_request {
	uint32_t serial;   /* the host changes this last, to submit the request */
	uint32_t nr_slots; /* 0 stops counting, and keeps the totals */
	uint32_t flags;
	uint32_t stack_size; /* how many bytes of stack a sample may copy; 0 for no stacks */
	uint32_t reserved[6];
	struct ovprof_slot slots[OVPROF_MAX_SLOTS];
};
OVPROF_ASSERT_SIZE(ovprof_request, 256);

/* Written once, when the firmware starts. */
struct ovprof_header {
	uint32_t magic, version, port, clock_hz;
	uint32_t registers; /* the address of the counters' registers */
	uint32_t identity_address,
		identity_size; /* of the constant bytes that identify this build */
	uint8_t identity[OVPROF_IDENTITY_SIZE];
};
OVPROF_ASSERT_SIZE(ovprof_header, 64);

enum ovprof_state {
	OVPROF_STOPPED,
	OVPROF_RUNNING,
	OVPROF_REFUSED, /* the last request was invalid */
	OVPROF_BROKEN	/* the counters do not behave as the driver expects */
};

struct ovprof_status {
	uint32_t sequence; /* odd while the other fields are being updated */
	uint32_t serial;   /* of the last request that the driver took */
	uint32_t state;
	uint32_t interrupts;
	uint32_t armings;		   /* how many times counting has started */
	uint32_t first_record;		   /* the ring's head when counting last started */
	uint64_t totals[OVPROF_MAX_SLOTS]; /* since counting started */
	uint64_t cycles;		   /* like totals[0], but also outside regions */
	uint64_t timer_ticks;		   /* of the board's timer, over the same time */
	uint32_t timer_hz;		   /* or 0 if the board has no timer */
	uint32_t freezes;		   /* how often an overflow has stopped the counters */
	uint32_t missed_passes;		   /* through regions, which could not be measured */
	uint32_t max_regions;		   /* the length of the table of regions */
	uint32_t can_copy_stacks;
	uint32_t reserved[15];
};
OVPROF_ASSERT_SIZE(ovprof_status, 192);

/* The ring's data area follows this struct, and the table of regions follows the data area. */
struct ovprof_control {
	struct ovprof_header header;
	struct ovprof_status status;
	struct ovprof_request armed; /* the request that the totals and records belong to */
	struct ovprof_request request;
	struct ovprof_ring ring;
};
OVPROF_ASSERT_SIZE(ovprof_control, 896);

enum ovprof_record_parts {
	OVPROF_RECORD_TASK = 1,
	OVPROF_RECORD_STACK = 2
};

/*
 * A sample in the ring. These follow it, in order:
 *  - the 64-bit total of each slot that has no period;
 *  - with OVPROF_RECORD_TASK, a struct ovprof_record_task;
 *  - with OVPROF_RECORD_STACK, the 32-bit number of registers, the 32-bit registers, and then the
 *    stack from the stack pointer up, to the end of the record.
 */
struct ovprof_record {
	uint16_t size; /* in bytes, with all that follows; a multiple of 4 */
	uint8_t slot, parts;
	uint32_t ordinal; /* among the samples of its slot, including dropped ones */
	uint32_t pc;
	uint32_t weight; /* the events of its slot since the previous sample */
	uint64_t cycles;
};
OVPROF_ASSERT_SIZE(ovprof_record, 24);

struct ovprof_record_task {
	uint32_t id, interrupt_level;
	char name[OVPROF_TASK_NAME_SIZE]; /* padded with zeros, but not always terminated */
};
OVPROF_ASSERT_SIZE(ovprof_record_task, 24);

/* The passes through one region. */
struct ovprof_region {
	uint32_t name; /* the address of a string, or 0 if this entry is free */
	/* These are values of `armings`, so that arming need not clear the table. */
	uint32_t started_in; /* when the pass under way started, with the totals in `start`; or 0 */
	uint32_t passed_in;  /* when the passes below were made */
	uint32_t reserved;
	uint64_t passes;
	struct ovprof_region_slot {
		uint64_t start, sum, least, most;
	} slots[OVPROF_MAX_SLOTS];
};
OVPROF_ASSERT_SIZE(ovprof_region, 312);

#endif
