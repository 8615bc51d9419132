// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/stack_pieces.h"

#include "base/text/format.h"

/* The registers, the kernel's frames and the other fields of a sample. */
#define SAMPLE_OVERHEAD (2 * KIB)

struct error *stack_sizes_choose(const struct source_request *request, struct stack_sizes *ret)
{
	uint64_t size = request->stack_size ?: DEFAULT_STACK_SIZE;

	if (size > OVPROF_MAX_STACK_SIZE)
		return error_usage("--stack-size is at most %s",
				   format_size(OVPROF_MAX_STACK_SIZE).text);
	if (request->buffer_size && !request->stack_size)
		size = MIN(size, MAX(request->buffer_size / 4, 4 * KIB));
	*ret = (struct stack_sizes){
		.limits = { size,
			    request->stack_size ?: MIN(size, DEFAULT_STACK_SIZE_IF_END_UNKNOWN) },
		/* Go can have two stacks, and a thread's goes on to its local storage. */
		.smallest_ring = 2 * size + size / 16 + OVPROF_PIECE_BYTES + SAMPLE_OVERHEAD,
	};
	return NULL;
}

void stack_pieces_deinit(struct stack_pieces *pieces)
{
	vec_deinit(&pieces->memory);
	vec_deinit(&pieces->python_codes);
}

void stack_pieces_add(struct stack_pieces *pieces, struct cursor bytes, uint64_t ring_position)
{
	const void *header = cursor_bytes(&bytes, sizeof(struct ovprof_piece));
	struct ovprof_piece piece;

	if (bytes.bad)
		return;
	memcpy(&piece, header, sizeof(piece));
	bytes = cursor_slice(&bytes, piece.size - sizeof(piece));
	if (piece.kind == OVPROF_PIECE_PYTHON_CODE) {
		buffer_varint(&pieces->python_codes, bytes.size);
		buffer_append(&pieces->python_codes, bytes.data, bytes.size);
		return;
	}
	if (piece.kind == OVPROF_PIECE_SCRIPT_FRAMES) {
		pieces->others.scripts = bytes;
		return;
	}
	if (piece.index != pieces->count)
		pieces->count = 0;
	if (piece.index != pieces->count)
		return;
	if (!pieces->count++) {
		pieces->ring_position = ring_position;
		pieces->memory.len = 0;
		pieces->others = (struct user_state){};
	}
	piece.kind &= ~OVPROF_PIECE_OF_GUEST;
	if (piece.kind == OVPROF_PIECE_MEMORY) {
		vec_push(&pieces->memory, { piece.address, bytes });
	} else if (piece.kind == OVPROF_PIECE_GOROUTINE) {
		pieces->others.goroutine.sp = cursor_u64(&bytes);
		pieces->others.goroutine.pc = cursor_u64(&bytes);
	} else if (piece.kind == OVPROF_PIECE_GUEST_STATE) {
		if (bytes.size == sizeof(pieces->guest))
			pieces->others.guest = memcpy(&pieces->guest, bytes.data, bytes.size);
	} else {
		pieces->others.is_64_bit = piece.kind == OVPROF_PIECE_REGISTERS_64;
		pieces->others.register_mask = piece.address;
		pieces->others.registers = bytes;
	}
}

void stack_pieces_add_all(struct stack_pieces *pieces, struct cursor bytes)
{
	while (cursor_left(&bytes)) {
		struct cursor header = bytes;
		uint16_t size = cursor_u16(&header);

		stack_pieces_add(pieces, cursor_slice(&bytes, MAX(size, 1)), 0);
	}
}

void stack_pieces_take(struct stack_pieces *pieces, struct user_state *ret)
{
	pieces->were_missing |= !pieces->count && ret->registers.size;
	if (!pieces->count)
		return;
	pieces->count = 0;
	ret->pieces = pieces->memory.items;
	ret->nr_pieces = pieces->memory.len;
	ret->goroutine = pieces->others.goroutine;
	ret->scripts = pieces->others.scripts;
	if (pieces->others.registers.size) {
		ret->is_64_bit = pieces->others.is_64_bit;
		ret->register_mask = pieces->others.register_mask;
		ret->registers = pieces->others.registers;
	}
}

void stack_pieces_take_guest(struct stack_pieces *pieces, struct sample_record *sample)
{
	struct user_state *user = &sample->user;

	pieces->were_missing |= sample->guest && !pieces->count;
	user->guest = sample->guest && pieces->count ? pieces->others.guest : NULL;
	if (user->guest && pieces->others.registers.size) {
		*user = (struct user_state){ .guest = user->guest };
		sample->chain_end = STACK_WHOLE;
		stack_pieces_take(pieces, user);
	}
	pieces->count = 0;
}

void stack_pieces_emit_code(struct stack_pieces *pieces, int64_t time, struct sink *sink)
{
	struct cursor c = cursor_native(pieces->python_codes.items, pieces->python_codes.len);

	while (cursor_left(&c)) {
		struct cursor description = cursor_slice(&c, cursor_varint(&c));

		emit(sink, RECORD_PYTHON_CODE, time, .python_code = &description);
	}
	pieces->python_codes.len = 0;
}
