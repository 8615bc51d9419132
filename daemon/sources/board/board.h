/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The host's side of a target's control block. Everything read from the target is validated,
 * because it can crash or be reset at any moment.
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
	char *description;
	struct event_table table;
	uint32_t control, ring_size; /* an address, and the bytes after the block */
	const char *proof;	     /* how we verified that it runs this ELF file, in words */

	/* As they were last read, in our byte order. */
	struct ovprof_header header;
	struct ovprof_status status;
	uint32_t serial, taken; /* of our last request, and of the last that it took; or 0 */
	int64_t heard_at;
};

/*
 * Fails unless the target runs the ELF file. It is left running. The caller closes the board even
 * after a failure.
 */
struct error *board_open(struct board *board, const struct board_options *options);
void board_close(struct board *board);

static inline bool board_is_live(const struct board *board)
{
	return board->link->type->live;
}

/* These five need the link to be held. The offsets are within the control block. */
struct error *board_read_words(struct board *board, uint32_t address, uint32_t *ret, size_t count);
struct error *board_write_word(struct board *board, size_t offset, uint32_t value);
struct error *board_read_ring(struct board *board, struct ovprof_ring *ret);
/* Appends the bytes between two positions of the ring. */
struct error *board_read_records(struct board *board, uint32_t from, uint32_t to, buffer *ret);
/* Fails if the target has been reset, or has fallen silent. The status may lag by one call. */
struct error *board_read_status(struct board *board);

static inline struct error *board_hold(struct board *board, bool held)
{
	return board->link->type->hold(board->link, held);
}

/* Holds the link for board_read_status(). */
struct error *board_poll(struct board *board);

/* These return once the target has done it. After a stop, the status has the final totals. */
struct error *board_start(struct board *board, struct ovprof_request *request);
struct error *board_stop(struct board *board);

/* The events that a dump's target had armed. */
struct error *board_dumped_events(struct board *board, struct board_events *ret);

static inline int64_t board_cycles_to_time(const struct board *board, uint64_t cycles)
{
	return (int64_t)MIN((double)cycles * NS_PER_S / board->header.clock_hz,
			    (double)(INT64_MAX / 8));
}

/* The name of its instruction set, for people. */
const char *board_arch(const struct board *board);

/* Says how often the core was halted, if it was. */
void board_note_halts(const struct board *board, struct notes *notes);

#endif
