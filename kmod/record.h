/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/*
 * The sample record that the kernel module's interrupt handler writes to a ring buffer. Fields are
 * in the byte order of the CPU that wrote them.
 */
#ifndef OVPROF_KMOD_RECORD_H
#define OVPROF_KMOD_RECORD_H

#include "types.h"

enum ovprof_mode {
	OVPROF_MODE_USER = 1,
	OVPROF_MODE_KERNEL = 2
};

enum ovprof_sample_flags {
	OVPROF_SAMPLE_CUT = 1,	     /* the stack is truncated */
	OVPROF_SAMPLE_THROTTLED = 2, /* the event is throttled after this sample */
	OVPROF_SAMPLE_PIECES = 4     /* its stack precedes it; see stack_piece.h */
};

/*
 * The fixed part of a record. Three arrays of 64-bit values follow it: the kernel stack (nr_kernel
 * addresses), the user stack (nr_user addresses) and the counter readings (nr_readings). Each stack
 * is innermost first, and starts with the address at which that mode was interrupted.
 */
struct ovprof_sample {
	uint16_t size; /* in bytes, including the arrays; a multiple of 8 */
	uint8_t event; /* index into the armed events */
	uint8_t mode;
	uint16_t flags;
	uint16_t cpu;
	uint16_t nr_kernel, nr_user;
	uint16_t nr_readings, reserved;
	int32_t pid, tid; /* -1 if unknown */
	uint64_t time;	  /* on CLOCK_MONOTONIC */
	uint64_t pc;
	uint64_t weight;
	uint64_t cgroup; /* cgroup id, or 0 if unknown */
};
OVPROF_ASSERT_SIZE(ovprof_sample, 56);

#endif
