/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies the used part of a thread's user stack, at the interrupt. The module and the BPF capture
 * program share this code.
 *
 * Nothing records where a stack ends, so it works that out from what the thread is: the main
 * thread, a thread of the C library, or one of Go's. It steps over pages that were never touched.
 *
 * Before including this, define ovprof_read_user(memory, to, address, size). It returns whether it
 * read all the bytes, and must not fault. Everything that it reads is the user's, and may be
 * nonsense. `memory` is the argument of that name of the functions here. Define
 * OVPROF_READS_BY_PAGE as true if a read of stack bytes must stay within one page.
 */
#ifndef OVPROF_KMOD_STACK_COPY_H
#define OVPROF_KMOD_STACK_COPY_H

#include "stack_piece.h"

#ifndef OVPROF_READS_BY_PAGE
#define OVPROF_READS_BY_PAGE false
#endif

#define OVPROF_SMALLEST_PAGE 4096
/* x86-64 lets a function keep data this far below its stack pointer. */
#define OVPROF_RED_ZONE 128
/* The bounds that a runtime states can miss the outermost return address. */
#define OVPROF_STACK_SLACK 256

struct ovprof_thread {
	uint64_t sp;
	uint64_t thread_pointer; /* to its thread-local storage */
	bool is_main;
	uint64_t main_stack_end; /* the stack pointer with which the process started */
	/* Where Go keeps its current goroutine: a register, and a thread-local variable. */
	uint64_t go_register, go_variable;
};

/* A copy in progress. */
struct ovprof_stack_copy {
	uint64_t at, end;
	uint64_t next_at, next_end; /* a second range, or zeros */
	uint64_t careful_until;	    /* a page before this is missing, so read one at a time */
	uint64_t goroutine_sp, goroutine_pc;
	uint32_t nr_pieces;
};

/* The start of Go's runtime.g. */
struct ovprof_goroutine {
	uint64_t stack_start, stack_end, others[4];
	uint64_t m; /* the thread's runtime.m, which starts with the address of its system goroutine
		     */
	uint64_t saved_sp, saved_pc;
};

/* The field m.curg moves between releases, but stays within these words. */
#define OVPROF_GO_CURG_FIRST 20
#define OVPROF_GO_CURG_WORDS 8

/* A read that fails costs a page fault, so rule out most other values first. */
OVPROF_INLINE bool ovprof_read_pointee(void *memory, void *to, uint64_t address, uint32_t size)
{
	return address >= 0x10000 && address >> 52 == 0 && address % 8 == 0 &&
	       ovprof_read_user(memory, to, address, size);
}

OVPROF_INLINE bool ovprof_read_goroutine(void *memory, uint64_t address,
					 struct ovprof_goroutine *ret)
{
	return ovprof_read_pointee(memory, ret, address, sizeof(*ret)) &&
	       ret->stack_start < ret->stack_end &&
	       ret->stack_end - ret->stack_start < (1ULL << 32);
}

OVPROF_INLINE bool ovprof_is_on(const struct ovprof_goroutine *g, uint64_t sp)
{
	return sp >= g->stack_start && sp < g->stack_end;
}

/* Finds the goroutine for which the thread @m has moved to its system stack. */
OVPROF_INLINE bool ovprof_find_goroutine(void *memory, uint64_t m, uint64_t system,
					 struct ovprof_goroutine *ret)
{
	uint64_t words[OVPROF_GO_CURG_WORDS];
	int i;

	if (!ovprof_read_user(memory, words, m + 8ULL * OVPROF_GO_CURG_FIRST, sizeof(words)))
		return false;
	for (i = 0; i < OVPROF_GO_CURG_WORDS; i++) {
		if (words[i] != system && ovprof_read_goroutine(memory, words[i], ret) &&
		    ret->m == m)
			return true;
	}
	return false;
}

/* Adds @g's stack as the second range. A call to the vDSO does not save the stack pointer. */
OVPROF_INLINE void ovprof_add_goroutine(const struct ovprof_goroutine *g, uint32_t limit,
					struct ovprof_stack_copy *copy)
{
	bool is_saved = ovprof_is_on(g, g->saved_sp);
	uint64_t size = g->stack_end - g->stack_start;

	if (is_saved) {
		copy->goroutine_sp = g->saved_sp;
		copy->goroutine_pc = g->saved_pc;
	}
	if (is_saved && size > OVPROF_PIECE_BYTES)
		copy->next_at = g->saved_sp & ~7ULL;
	else
		copy->next_at = (g->stack_end - (size < limit ? size : limit)) & ~7ULL;
	copy->next_end = g->stack_end - copy->next_at < limit ? g->stack_end :
								copy->next_at + limit;
}

/*
 * If @address is a goroutine of this thread's, returns the end of the stack that @sp is on; or else
 * 0.
 */
OVPROF_INLINE uint64_t ovprof_go_stack_end(void *memory, uint64_t address, uint64_t sp,
					   uint32_t limit, struct ovprof_stack_copy *copy)
{
	struct ovprof_goroutine g, system;
	uint64_t system_address;

	if (!ovprof_read_goroutine(memory, address, &g) ||
	    !ovprof_read_pointee(memory, &system_address, g.m, sizeof(system_address)) ||
	    !ovprof_read_goroutine(memory, system_address, &system) || system.m != g.m)
		return 0;
	if (address != system_address && ovprof_is_on(&g, sp))
		return g.stack_end;
	if (!ovprof_is_on(&system, sp))
		return 0;
	if (address != system_address ||
	    ovprof_find_goroutine(memory, system.m, system_address, &g))
		ovprof_add_goroutine(&g, limit, copy);
	return system.stack_end + OVPROF_STACK_SLACK;
}

OVPROF_INLINE void ovprof_stack_copy_begin(void *memory, struct ovprof_stack_copy *copy,
					   const struct ovprof_thread *thread,
					   struct ovprof_stack_limits limits)
{
	uint64_t sp = thread->sp & ~7ULL, g = 0, end;

	*copy = (struct ovprof_stack_copy){ .at = sp - OVPROF_RED_ZONE };
	ovprof_read_pointee(memory, &g, thread->go_variable, sizeof(g));
	end = ovprof_go_stack_end(memory, g, sp, limits.size, copy);
	if (!end && thread->go_register != g)
		end = ovprof_go_stack_end(memory, thread->go_register, sp, limits.size, copy);
	if (!end && thread->main_stack_end - sp <= limits.size)
		end = thread->main_stack_end + OVPROF_STACK_SLACK;
	/* The C libraries put a thread's local storage just above its stack. */
	if (!end && !thread->is_main &&
	    thread->thread_pointer - sp <= limits.size + OVPROF_PIECE_BYTES)
		end = thread->thread_pointer;
	if (!end || end - sp > limits.size + OVPROF_PIECE_BYTES)
		end = sp + limits.size_if_end_unknown;
	copy->end = end & ~7ULL;
	copy->next_end &= ~7ULL;
}

OVPROF_INLINE void ovprof_describe_piece(struct ovprof_stack_copy *copy,
					 struct ovprof_piece_buffer *buffer,
					 enum ovprof_piece_kind kind, uint64_t address,
					 uint32_t size)
{
	buffer->piece = (struct ovprof_piece){ sizeof(buffer->piece) + size, OVPROF_PIECE_MARKER,
					       kind, copy->nr_pieces++, address };
}

/*
 * How many steps a copy can take: for both ranges, one for each page and one for each piece that
 * failed.
 */
#define OVPROF_MAX_COPY_STEPS(limit) (3 * ((limit) + 2 * OVPROF_PIECE_BYTES) / OVPROF_SMALLEST_PAGE)

OVPROF_INLINE enum ovprof_copy_step ovprof_stack_copy_step(void *memory,
							   struct ovprof_stack_copy *copy,
							   struct ovprof_piece_buffer *buffer)
{
	uint64_t in_page, size, at;

	if (copy->goroutine_sp) {
		buffer->words[0] = copy->goroutine_sp;
		buffer->words[1] = copy->goroutine_pc;
		copy->goroutine_sp = 0;
		ovprof_describe_piece(copy, buffer, OVPROF_PIECE_GOROUTINE, 0,
				      2 * sizeof(uint64_t));
		return OVPROF_COPY_PIECE;
	}
	if (copy->at >= copy->end) {
		copy->at = copy->next_at;
		copy->end = copy->next_end;
		copy->next_end = copy->careful_until = 0;
	}
	if (copy->at >= copy->end)
		return OVPROF_COPY_DONE;
	at = copy->at;
	in_page = OVPROF_SMALLEST_PAGE - at % OVPROF_SMALLEST_PAGE;
	size = OVPROF_READS_BY_PAGE || at < copy->careful_until ? in_page : OVPROF_PIECE_BYTES;
	size = size < copy->end - at ? size : copy->end - at;
	if (ovprof_read_user(memory, buffer->words, at, size)) {
		copy->at += size;
		ovprof_describe_piece(copy, buffer, OVPROF_PIECE_MEMORY, at, size);
		return OVPROF_COPY_PIECE;
	}
	/* Untouched pages come in runs, so stay careful for as long as they go on. */
	copy->at += size > in_page ? 0 : size;
	copy->careful_until = at + (size > in_page ? size : 2ULL * OVPROF_SMALLEST_PAGE);
	return OVPROF_COPY_SKIPPED;
}

#endif
