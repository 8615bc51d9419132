/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads one core's ring buffer, and turns the firmware's records into samples. It also accounts for
 * the samples that were dropped, and for the time that the core's counters were frozen.
 */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_RING_H
#define OVPROF_DAEMON_SOURCES_BOARD_RING_H

#include "base/hash_table.h"
#include "daemon/sources/board/board.h"
#include "daemon/stream/stream.h"

/* What the rings of all cores share. */
struct board_session {
	struct ovprof_request armed;
	uint32_t event_of[OVPROF_MAX_SLOTS];
	const struct arch *arch; /* or NULL if ovprof cannot unwind on this core */
	/* A live target's samples are dated between the last two drains. */
	int64_t began, then, now;
	int64_t last_time; /* of any sample */
	HASH_TABLE(struct {
		int32_t key; /* tid */
		char name[OVPROF_TASK_NAME_SIZE + 1];
	}) tasks;
};

/* To initialize, zero it and call board_ring_begin(). */
struct board_ring {
	struct stream stream; /* of the records that were fetched last */
	struct board_session *session;
	struct board *board;
	int32_t cpu;

	uint32_t tail;
	buffer records;
	struct cursor unread;
	uint64_t cycles_then, cycles_now;  /* the target's clock at the last two drains */
	uint32_t next_ordinal;		   /* of the samples that carry the readings */
	uint64_t totals[OVPROF_MAX_SLOTS]; /* at the last such sample */

	/* For a board with no timer: our clock minus the target's, when sampling started. */
	int64_t clock_offset;
	struct ring_losses {
		uint32_t dropped, freezes;
		int64_t frozen_time;
	} seen, reported;
};

/* Skips what an earlier host left in the ring, and starts sampling. A dump is read as it is. */
struct error *board_ring_begin(struct board_ring *ring, struct board_session *session,
			       struct board *board, int32_t cpu);
void board_ring_deinit(struct board_ring *ring);

/* Copies the new records to the host, for `stream` to emit. The core is halted only for this. */
struct error *board_ring_fetch(struct board_ring *ring);
/* After `stream` has been drained: fails if it stopped at a malformed record. */
struct error *board_ring_check(const struct board_ring *ring);

#endif
