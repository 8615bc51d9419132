/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How a user stack travels from the interrupt to the recorder. The module and the BPF capture
 * program both write it as a series of pieces, just before the sample that it belongs to.
 */
#ifndef OVPROF_KMOD_STACK_PIECE_H
#define OVPROF_KMOD_STACK_PIECE_H

#include "types.h"

/* In the module's ring, this takes the place of a sample's `event`. */
#define OVPROF_PIECE_MARKER 0xff
#define OVPROF_PIECE_BYTES 16384
#define OVPROF_MAX_STACK_SIZE (8 << 20)

enum ovprof_piece_kind {
	OVPROF_PIECE_MEMORY,
	OVPROF_PIECE_GOROUTINE, /* its saved stack pointer and pc */
	/* From the module, or of a guest. They are in perf_event's order, and `address` is their
	 * mask. */
	OVPROF_PIECE_REGISTERS_64,
	OVPROF_PIECE_REGISTERS_32,
	OVPROF_PIECE_GUEST_STATE,
	/* The rest are in no series. */
	OVPROF_PIECE_SCHED,	   /* a struct sched_facts, and any kernel chain */
	OVPROF_PIECE_PYTHON_CODE,  /* a struct python_code, and what follows it */
	OVPROF_PIECE_SCRIPT_FRAMES /* for the stack whose pieces came just before */
};

/* Added to the kind. A guest's pieces are a series of their own, before those of the host's thread.
 */
#define OVPROF_PIECE_OF_GUEST 0x80

struct ovprof_piece {
	uint16_t size; /* in bytes, including this header; a multiple of 8 */
	uint8_t marker;
	uint8_t kind;
	uint32_t index; /* among the pieces of its sample */
	uint64_t address;
};
OVPROF_ASSERT_SIZE(ovprof_piece, 16);

struct ovprof_piece_buffer {
	struct ovprof_piece piece;
	uint64_t words[OVPROF_PIECE_BYTES / 8];
};

struct ovprof_stack_limits {
	uint32_t size;
	uint32_t size_if_end_unknown; /* for a stack that the program allocated itself */
};

enum ovprof_copy_step {
	OVPROF_COPY_DONE,
	OVPROF_COPY_PIECE, /* the buffer holds one */
	OVPROF_COPY_SKIPPED
};

#endif
