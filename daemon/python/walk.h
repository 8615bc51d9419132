/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Walks the frames of a thread of CPython. The BPF program does this at the interrupt, and remote.c
 * does it for a thread that sleeps. The walk goes in steps of bounded cost, as BPF requires.
 *
 * A code object can be freed at any time, and another made at its address. So a frame refers to its
 * code by a hash of the name, the file and the line table, which are all read during the walk.
 *
 * The thread may have stopped between any two stores, and the process may be hostile. At the first
 * thing that does not fit, the walk ends, and keeps the groups of frames that it has completed.
 *
 * Before including this, define python_read(memory, to, address, size, limit). It returns whether
 * it read all @size bytes, and must not fault. @limit is a constant that @size never exceeds.
 */
#ifndef OVPROF_DAEMON_PYTHON_WALK_H
#define OVPROF_DAEMON_PYTHON_WALK_H

#include "daemon/python/plan.h"

#define PYTHON_MAX_STEPS 8192
#define PYTHON_HASH_WORDS 16 /* in one step */
#define PYTHON_NR_RECENT 16
#define PYTHON_CODE_UNIT 2
/* The owner of an entry frame, which lives on the C stack, is at least this. */
#define PYTHON_OWNED_BY_C 3
/* From 3.14 on, a reference has tags in its low bits. */
#define PYTHON_TAG_BITS 3ULL
#define PYTHON_STRING_KIND 0x07
#define PYTHON_STRING_COMPACT 0x08
#define PYTHON_STRING_ASCII 0x10

struct python_description {
	struct ovprof_piece piece;
	struct python_code code;
	uint8_t bytes[2 * PYTHON_MAX_STRING + PYTHON_MAX_LINE_TABLE + 8 * PYTHON_HASH_WORDS];
};

/* How to tell the wanted thread: a field of its state is at most @slack below @value. */
struct python_thread_key {
	uint64_t offset, value, slack;
};

enum python_phase {
	PYTHON_FINDING_THREAD,
	PYTHON_READING_FRAME,
	PYTHON_HASHING,
};

enum python_step {
	PYTHON_DONE,
	PYTHON_GOES_ON,
	PYTHON_DESCRIBED, /* it goes on, and the description is of a new frame's code */
};

struct python_walk {
	struct python_thread_key key;
	uint32_t phase;

	/* The search for the thread. */
	uint64_t interpreter_link; /* where the address of the next interpreter is */
	uint64_t next_thread;
	uint64_t thread; /* the result, or 0 */

	uint64_t frame;	   /* the next to be read */
	uint64_t previous; /* the caller of the last one that was read */
	/* In 3.11: the group's _PyCFrame, the next one, and the first frame of that. */
	uint64_t cframe, outer_cframe, outer_frame;

	uint64_t code_type; /* once it has been verified */
	uint64_t code;
	struct script_frame current;
	uint32_t hashed;
	struct python_recent {
		uint64_t code, id;
	} recent[PYTHON_NR_RECENT];

	uint32_t group; /* the position of the open group, and the number of completed entries */
	uint32_t nr_entries;
	uint64_t block[PYTHON_BLOCK_SIZE / 8];
	struct ovprof_piece piece;
	union script_entry entries[PYTHON_MAX_ENTRIES];
};

/* For BPF's verifier, which has to see the bound of an index just where it is used. */
OVPROF_INLINE uint64_t python_index(uint64_t index, uint64_t mask)
{
	asm volatile("" : "+r"(index));
	return index & mask;
}

#define python_field(w, type, offset)               \
	(*(const type *)((const char *)(w)->block + \
			 python_index(offset, PYTHON_BLOCK_SIZE - sizeof(type))))
#define python_entry(w, position) (&(w)->entries[python_index(position, PYTHON_MAX_ENTRIES - 1)])

typedef uint64_t __attribute__((may_alias)) python_word;
typedef uint32_t __attribute__((may_alias)) python_int;

/* A read that fails costs a page fault, so rule out most other values first. */
OVPROF_INLINE bool python_is_address(uint64_t address)
{
	return address >= 0x10000 && address >> 56 == 0 && address % 8 == 0;
}

/* 0 if it cannot be read. */
OVPROF_INLINE uint64_t python_word_at(void *memory, uint64_t address)
{
	uint64_t word = 0;

	return python_is_address(address) && python_read(memory, &word, address, 8, 8) ? word : 0;
}

OVPROF_INLINE bool python_read_block(void *memory, struct python_walk *w, uint64_t address,
				     uint32_t size)
{
	return python_is_address(address) &&
	       python_read(memory, w->block, address, size, PYTHON_BLOCK_SIZE);
}

/* In 3.11, each evaluation loop has a _PyCFrame, and the thread's state has one more. */
OVPROF_INLINE void python_enter_cframe(void *memory, struct python_walk *w,
				       const struct python_layout *at, uint64_t cframe)
{
	w->cframe = cframe;
	w->outer_cframe = python_word_at(memory, cframe + at->cframe.previous);
	w->outer_frame = python_word_at(memory, w->outer_cframe + at->cframe.frame);
}

/* Starts on the frames of @thread, if it is the wanted one. It may have a state in each
 * interpreter. */
OVPROF_INLINE bool python_try_thread(void *memory, struct python_walk *w,
				     const struct python_layout *at, uint64_t thread)
{
	w->next_thread = 0;
	if (!python_read_block(memory, w, thread, at->thread.native_id + 8))
		return false;
	w->next_thread = python_field(w, python_word, at->thread.next);
	if (w->key.value - python_field(w, python_word, w->key.offset) > w->key.slack)
		return false;
	uint64_t top = python_field(w, python_word, at->thread.frame);

	w->frame = at->cframe.exists ? python_word_at(memory, top + at->cframe.frame) : top;
	if (!w->frame)
		return false;
	if (at->cframe.previous)
		python_enter_cframe(memory, w, at, top);
	w->thread = thread;
	w->phase = PYTHON_READING_FRAME;
	return true;
}

/* @hint is where an earlier walk found the same thread, or 0. */
OVPROF_INLINE void python_walk_begin(void *memory, struct python_walk *w,
				     const struct python_plan *plan, struct python_thread_key key,
				     uint64_t hint)
{
	w->key = key;
	w->phase = PYTHON_FINDING_THREAD;
	w->interpreter_link = plan->runtime + plan->layout.runtime.interpreters;
	w->thread = w->code_type = w->group = 0;
	w->nr_entries = 1;
	for (int i = 0; i < PYTHON_NR_RECENT; i++)
		w->recent[i].code = 0;
	python_try_thread(memory, w, &plan->layout, hint);
	w->next_thread = 0;
}

OVPROF_INLINE enum python_step python_find_thread(void *memory, struct python_walk *w,
						  const struct python_layout *at)
{
	if (w->next_thread) {
		python_try_thread(memory, w, at, w->next_thread);
		return PYTHON_GOES_ON;
	}
	uint64_t interpreter = python_word_at(memory, w->interpreter_link);

	if (!interpreter)
		return PYTHON_DONE;
	w->interpreter_link = interpreter + at->interpreter.next;
	w->next_thread = python_word_at(memory, interpreter + at->interpreter.threads);
	return PYTHON_GOES_ON;
}

OVPROF_INLINE bool python_is_full(const struct python_walk *w)
{
	return w->nr_entries >= PYTHON_MAX_ENTRIES - 1;
}

OVPROF_INLINE void python_end_group(struct python_walk *w, uint64_t sp)
{
	python_entry(w, w->group)->group =
		(struct script_group){ w->nr_entries - w->group - 1, sp };
	w->group = w->nr_entries++;
}

/* Moves on to the caller of the frame that was read last. */
OVPROF_INLINE void python_leave_frame(void *memory, struct python_walk *w,
				      const struct python_layout *at)
{
	w->frame = w->previous;
	w->phase = PYTHON_READING_FRAME;
	if (!at->cframe.previous || w->frame != w->outer_frame)
		return;
	python_end_group(w, w->cframe);
	python_enter_cframe(memory, w, at, w->outer_cframe);
}

OVPROF_INLINE struct python_recent *python_recent_slot(struct python_walk *w)
{
	return &w->recent[python_index(w->code * 0x9e3779b97f4a7c15 >> 32, PYTHON_NR_RECENT - 1)];
}

/* The address of the type is not known, as a program that links to libpython may have moved it. */
OVPROF_INLINE bool python_is_code_type(void *memory, struct python_walk *w,
				       const struct python_layout *at, uint64_t type)
{
	char name[sizeof("code")];

	if (type != w->code_type &&
	    (!python_read(memory, name, python_word_at(memory, type + at->type.name), sizeof(name),
			  sizeof(name)) ||
	     name[0] != 'c' || name[1] != 'o' || name[2] != 'd' || name[3] != 'e' || name[4]))
		return false;
	w->code_type = type;
	return type != 0;
}

OVPROF_INLINE bool python_read_string(void *memory, struct python_walk *w,
				      const struct python_layout *at, uint64_t address, uint8_t *to,
				      struct python_string *ret)
{
	if (!python_read_block(memory, w, address, at->string.ascii_data))
		return false;
	uint32_t state = python_field(w, python_int, at->string.state) >>
			 (at->string.kind_shift & 31);
	uint64_t length = python_field(w, python_word, at->string.length);

	ret->width = state & PYTHON_STRING_KIND;
	ret->size = length * ret->width;
	address += state & PYTHON_STRING_ASCII ? at->string.ascii_data : at->string.other_data;
	return (state & PYTHON_STRING_COMPACT) && length < PYTHON_MAX_STRING &&
	       ret->size < PYTHON_MAX_STRING &&
	       python_read(memory, to, address, ret->size, PYTHON_MAX_STRING);
}

/* Copies what the code object in the block refers to, and prepares to hash that. */
OVPROF_INLINE bool python_describe(void *memory, struct python_walk *w,
				   const struct python_plan *plan, struct python_description *d)
{
	const struct python_layout *at = &plan->layout;
	uint64_t name = python_field(w, python_word, at->code.name),
		 file = python_field(w, python_word, at->code.file),
		 lines = python_field(w, python_word, at->code.lines);

	d->code.first_line = (int32_t)python_field(w, python_int, at->code.first_line);
	if (!python_read_string(memory, w, at, name, d->bytes, &d->code.name) ||
	    !python_read_string(memory, w, at, file,
				d->bytes + python_index(d->code.name.size, PYTHON_MAX_STRING - 1),
				&d->code.file))
		return false;
	uint64_t used = python_index(d->code.name.size + d->code.file.size,
				     2 * PYTHON_MAX_STRING - 1),
		 size = python_word_at(memory, lines + at->object.size);

	d->code.lines_size = size = size < PYTHON_MAX_LINE_TABLE ? size : PYTHON_MAX_LINE_TABLE;
	if (!python_read(memory, d->bytes + used, lines + at->bytes.data, size,
			 PYTHON_MAX_LINE_TABLE))
		return false;
	used += size;
	asm volatile("" : "+r"(used));
	if (used > sizeof(d->bytes) - sizeof(uint64_t))
		return false;
	/* The hash takes whole words. */
	__builtin_memset(d->bytes + used, 0, sizeof(uint64_t));
	d->piece = (struct ovprof_piece){ __builtin_offsetof(struct python_description, bytes) +
						  (used + 7) / 8 * 8,
					  OVPROF_PIECE_MARKER, OVPROF_PIECE_PYTHON_CODE, 0, 0 };
	w->hashed = __builtin_offsetof(struct python_description, code.first_line);
	w->current.code = plan->seed;
	w->phase = PYTHON_HASHING;
	return true;
}

/* Sets the position of the current frame, whose code object is in the block. */
OVPROF_INLINE bool python_locate(void *memory, struct python_walk *w,
				 const struct python_layout *at, uint64_t instruction,
				 uint32_t copy)
{
	uint64_t start = w->code + at->code.instructions;

	/* The array of copies starts with its length. */
	if (at->code.copies)
		start = python_word_at(memory, python_field(w, python_word, at->code.copies) + 8 +
						       8ULL * copy);
	uint64_t passed = (instruction + PYTHON_CODE_UNIT - start) / PYTHON_CODE_UNIT;

	w->current.position = (int64_t)passed - 1;
	return passed <= python_field(w, python_word, at->object.size) + 1;
}

/* Whether the code in the block is the interpreter's own wrapper around a call of __init__. */
OVPROF_INLINE bool python_is_hidden(const struct python_walk *w, const struct python_layout *at)
{
	return python_field(w, python_word, at->code.name) ==
		       python_field(w, python_word, at->code.file) &&
	       !python_field(w, python_int, at->code.first_line);
}

OVPROF_INLINE enum python_step python_read_frame(void *memory, struct python_walk *w,
						 const struct python_plan *plan,
						 struct python_description *d)
{
	const struct python_layout *at = &plan->layout;

	if (w->group >= PYTHON_MAX_ENTRIES - 2 ||
	    !python_read_block(memory, w, w->frame, at->frame.owner + 1))
		return PYTHON_DONE;
	uint64_t instruction = python_field(w, python_word, at->frame.instruction);
	uint32_t copy = python_field(w, python_int, at->frame.copy);

	w->previous = python_field(w, python_word, at->frame.previous);
	w->code = python_field(w, python_word, at->frame.code) & ~PYTHON_TAG_BITS;
	if (python_field(w, uint8_t, at->frame.owner) >= PYTHON_OWNED_BY_C) {
		python_end_group(w, w->frame);
	} else if (python_is_full(w)) {
		/* The rest of the group is stepped over, to find which native frame it belongs to.
		 */
		python_entry(w, PYTHON_MAX_ENTRIES - 1)->frame.code = SCRIPT_TOO_DEEP;
		w->nr_entries = PYTHON_MAX_ENTRIES;
	} else if (!python_read_block(memory, w, w->code, at->code.instructions) ||
		   !python_is_code_type(memory, w, at,
					python_field(w, python_word, at->object.type))) {
		return PYTHON_DONE;
	} else if (!python_is_hidden(w, at)) {
		if (!python_locate(memory, w, at, instruction, copy))
			return PYTHON_DONE;
		if (python_recent_slot(w)->code != w->code)
			return python_describe(memory, w, plan, d) ? PYTHON_GOES_ON : PYTHON_DONE;
		w->current.code = python_recent_slot(w)->id;
		python_entry(w, w->nr_entries++)->frame = w->current;
	}
	python_leave_frame(memory, w, at);
	return PYTHON_GOES_ON;
}

OVPROF_INLINE enum python_step python_hash(void *memory, struct python_walk *w,
					   const struct python_layout *at,
					   struct python_description *d)
{
	uint64_t hash = w->current.code, from = w->hashed, left = d->piece.size - from;

	asm volatile("" : "+r"(from));
	if (from > sizeof(*d) - sizeof(uint64_t) * PYTHON_HASH_WORDS)
		return PYTHON_DONE;
	const python_word *words = (const python_word *)((const char *)d + from);

	for (uint64_t i = 0; i < PYTHON_HASH_WORDS && 8 * i < left; i++) {
		hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	w->current.code = hash;
	w->hashed += 8 * PYTHON_HASH_WORDS;
	if (w->hashed < d->piece.size)
		return PYTHON_GOES_ON;
	d->code.id = w->current.code |= 1ULL << 63; /* so it is never SCRIPT_TOO_DEEP */
	*python_recent_slot(w) = (struct python_recent){ w->code, d->code.id };
	python_entry(w, w->nr_entries++)->frame = w->current;
	python_leave_frame(memory, w, at);
	return PYTHON_DESCRIBED;
}

OVPROF_INLINE enum python_step python_walk_step(void *memory, struct python_walk *w,
						const struct python_plan *plan,
						struct python_description *d)
{
	if (w->phase == PYTHON_HASHING)
		return python_hash(memory, w, &plan->layout, d);
	if (w->phase == PYTHON_READING_FRAME)
		return python_read_frame(memory, w, plan, d);
	return python_find_thread(memory, w, &plan->layout);
}

/* Makes `piece` the header of the entries. Returns whether there are any. */
OVPROF_INLINE bool python_walk_end(struct python_walk *w)
{
	w->piece = (struct ovprof_piece){ sizeof(w->piece) + w->group * sizeof(union script_entry),
					  OVPROF_PIECE_MARKER, OVPROF_PIECE_SCRIPT_FRAMES, 0, 0 };
	return w->group;
}

#endif
