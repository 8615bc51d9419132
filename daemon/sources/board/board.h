/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The host's side of the control block (kmod/firmware/control.h), through which it drives a
 * target's firmware. Everything read from the target is validated, because the target can crash or
 * be reset at any moment.
 */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_BOARD_H
#define OVPROF_DAEMON_SOURCES_BOARD_BOARD_H

#include "daemon/sources/board/events.h"
#include "daemon/sources/board/link.h"
#include "symbols/elf/file.h"

struct board {
	const struct board_options *options;
	struct elf_file *firmware;
	struct link *link;
	struct event_table table;
	uint32_t control, ring_size; /* the control block's address; the ring's size in bytes */
	const char *verified_by;     /* what matched the ELF file, as text for the user */

	/* As they were last read, in our byte order. */
	struct ovprof_header header;
	struct ovprof_status status;
	bool status_is_current; /* the last read did not meet an update */
	/*
	 * The serial of our last request, and of our last request that the target answered; or 0.
	 */
	uint32_t serial, taken;
	/*
	 * When the status last changed, or we last sent a request. It is used to detect a dead
	 * target.
	 */
	int64_t heard_at;
};

/*
 * Fails unless @target, a value of --target, is running the --firmware file. The target is left
 * running. The caller closes the board even after a failure.
 */
struct error *board_open(struct board *board, const struct board_options *options,
			 const char *target);
void board_close(struct board *board);

/* A board for each --target. They are alike: the same firmware, port and clock, and all live or
 * not. */
struct boards {
	struct board *items;
	size_t len;
	char *description;
};

/* The caller closes @boards even after a failure. */
struct error *boards_open(struct boards *boards, const struct board_options *options);
void boards_close(struct boards *boards);

/* The number by which reports know this core. A lone target has none. */
static inline int32_t boards_cpu(const struct boards *boards, const struct board *board)
{
	return boards->len > 1 ? (int32_t)(board - boards->items) : UNKNOWN;
}

/* If there are several boards, makes @err say which one it is about. */
struct error *boards_blame(const struct boards *boards, const struct board *board,
			   struct error *err);

static inline bool board_is_live(const struct board *board)
{
	return board->link->type->live;
}

/* Call these six only while board_hold() holds the link. @offset is within the control block. */
struct error *board_read_bytes(struct board *board, uint32_t address, void *ret, size_t len);
struct error *board_read_words(struct board *board, uint32_t address, uint32_t *ret, size_t count);
struct error *board_write_word(struct board *board, size_t offset, uint32_t value);
struct error *board_read_ring(struct board *board, struct ovprof_ring *ret);
/* Appends the bytes between two positions of the ring. */
struct error *board_read_records(struct board *board, uint32_t from, uint32_t to, buffer *ret);
/*
 * Updates `header` and `status`. Fails if the target was reset or has stopped responding. If the
 * target keeps changing the status during the read, `status` keeps its old value.
 */
struct error *board_read_status(struct board *board);

static inline struct error *board_hold(struct board *board, bool held)
{
	return board->link->type->hold(board->link, held);
}

/* Calls board_read_status() until `status` is current. It holds the link only for each try. */
struct error *board_poll(struct board *board);

/* These wait for the target to answer. After a stop, `status` has the final totals. */
struct error *board_start(struct board *board, struct ovprof_request *request);
struct error *board_stop(struct board *board);

/* Reads the request that the firmware had armed when the memory dumps were saved. */
struct error *boards_dumped_request(struct boards *boards, struct ovprof_request *ret);

static inline int64_t ticks_to_time(uint64_t ticks, uint32_t hz)
{
	return (int64_t)MIN((double)ticks * NS_PER_S / hz, (double)(INT64_MAX / 8));
}

static inline int64_t board_cycles_to_time(const struct board *board, uint64_t cycles)
{
	return ticks_to_time(cycles, board->header.clock_hz);
}

/* The name of the target's instruction set, as shown to the user. */
const char *board_arch(const struct board *board);

/* Adds a note of how often and how long each link halted its core, if it ever did. */
void boards_note_halts(const struct boards *boards, struct notes *notes);

#endif
