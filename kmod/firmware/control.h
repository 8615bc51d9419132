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

#include "../record.h"
#include "../ring.h"

#define OVPROF_CONTROL_SYMBOL "ovprof_control"
#define OVPROF_CONTROL_MAGIC 0x4f565043 /* OVPC */
#define OVPROF_CONTROL_VERSION 1
#define OVPROF_MAX_SLOTS 9
#define OVPROF_IDENTITY_SIZE 36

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
	OVPROF_REGIONS_ONLY = 1 /* count only between ovprof_region_begin() and _end() */
};

struct ovprof_request {
	uint32_t serial;   /* the host changes this last, to submit the request */
	uint32_t nr_slots; /* 0 stops counting, and keeps the totals */
	uint32_t flags;
	uint32_t reserved[7];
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
	uint32_t reserved[8];
};
OVPROF_ASSERT_SIZE(ovprof_status, 128);

/* The ring's data area follows this struct. Each record's readings are the totals of all slots. */
struct ovprof_control {
	struct ovprof_header header;
	struct ovprof_status status;
	struct ovprof_request armed; /* the request that the totals and records belong to */
	struct ovprof_request request;
	struct ovprof_ring ring;
};
OVPROF_ASSERT_SIZE(ovprof_control, 832);

#endif
