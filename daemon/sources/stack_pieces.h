/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Collects the pieces of a stack that precede a sample in a ring. See kmod/stack_piece.h. The bytes
 * stay in the ring, so its reader must not release them until the sample has been emitted.
 */
#ifndef OVPROF_DAEMON_SOURCES_STACK_PIECES_H
#define OVPROF_DAEMON_SOURCES_STACK_PIECES_H

#include "daemon/introspect/state.h"
#include "daemon/sources/source.h"
#include "kmod/stack_piece.h"

#define DEFAULT_STACK_SIZE MIB
#define DEFAULT_STACK_SIZE_IF_END_UNKNOWN (64 * KIB)

struct stack_sizes {
	struct ovprof_stack_limits limits;
	uint64_t smallest_ring; /* that is sure to hold one sample */
};

/* How much to copy for @request, which may ask for too much. */
struct error *stack_sizes_choose(const struct source_request *request, struct stack_sizes *ret);

/* A zeroed one is empty. */
struct stack_pieces {
	uint32_t count;		/* of all kinds */
	uint64_t ring_position; /* of the first */
	bool were_missing; /* a sample with user registers came without any; whoever cares clears
			      this */
	VEC(struct stack_piece) memory;
	struct guest_state guest;
	buffer python_codes; /* copies of those pieces, which hold even if their sample is lost */
	struct user_state others; /* what the other kinds of piece have given */
};

void stack_pieces_deinit(struct stack_pieces *pieces);
/*
 * @bytes starts with the piece's header. A piece that does not continue the stack starts a new one.
 */
void stack_pieces_add(struct stack_pieces *pieces, struct cursor bytes, uint64_t ring_position);
/* For a whole series of pieces, one after another. */
void stack_pieces_add_all(struct stack_pieces *pieces, struct cursor bytes);
/* Gives them to a sample, and forgets them. @ret is valid until the next piece is added. */
void stack_pieces_take(struct stack_pieces *pieces, struct user_state *ret);

/* Likewise, for a series that is marked OVPROF_PIECE_OF_GUEST. A sample of the host only drops it.
 */
void stack_pieces_take_guest(struct stack_pieces *pieces, struct sample_record *sample);

/* Emits the descriptions of Python code that have come, and forgets them. */
void stack_pieces_emit_code(struct stack_pieces *pieces, int64_t time, struct sink *sink);

static inline uint8_t piece_kind(struct cursor bytes)
{
	bytes = cursor_at(bytes, offsetof(struct ovprof_piece, kind));
	return cursor_u8(&bytes);
}

/* How far a ring that has been read up to @tail may be released. */
static inline uint64_t stack_pieces_release_limit(const struct stack_pieces *pieces, uint64_t tail)
{
	return pieces->count ? pieces->ring_position : tail;
}

#endif
