/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Watches the bytes at the sampled addresses of a process's generated code. While they stay the
 * same, the address holds the same function, so a name that is given later applies to earlier
 * samples too. The bytes are never saved.
 */
#ifndef OVPROF_DAEMON_RUNTIMES_CODE_WATCH_H
#define OVPROF_DAEMON_RUNTIMES_CODE_WATCH_H

#include "base/arena.h"
#include "base/cursor.h"

#define CODE_COPY_SIZE 64

/* The bytes from an address on, during one stretch of time in which they were only patched. */
struct code_copy {
	int64_t since;	    /* when they were seen to have replaced others, or INT64_MIN */
	int64_t same_until; /* if they were replaced, when they were last seen; or INT64_MAX */
	uint8_t size;
	uint8_t bytes[CODE_COPY_SIZE];
};

struct watched_address {
	uint64_t address;
	struct code_copy *copy; /* the newest, or NULL */
	int64_t checked_at;	/* the last try */
	int64_t seen_at;	/* the last success */
};

typedef VEC(struct watched_address *) watched_addresses;

/* It starts zeroed, but for the first two members. */
struct code_watch {
	int32_t pid;
	int fd; /* of the process's memory, or -1 */
	struct arena copies;
	size_t nr_copies;
};

/* Reads @addresses again, which it sorts. This can block. */
void code_watch_check(struct code_watch *watch, watched_addresses *addresses);
/*
 * Whether two runs of bytes are the same code, as far as both go. A JIT patches calls and pointers
 * in place, so a third of the bytes may differ.
 */
bool code_is_similar(struct cursor a, struct cursor b);

static inline struct cursor code_copy_bytes(const struct code_copy *copy)
{
	return copy ? cursor_over(copy->bytes, copy->size) : (struct cursor){};
}

#endif
