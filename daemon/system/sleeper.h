/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the state and the stack of a thread that is off the CPU, from /proc and from its memory.
 * The thread is neither woken nor stopped. These calls can block.
 */
#ifndef OVPROF_DAEMON_SYSTEM_SLEEPER_H
#define OVPROF_DAEMON_SYSTEM_SLEEPER_H

#include "base/buffer.h"
#include "daemon/python/remote.h"
#include "daemon/stream/record.h"

/* /proc has a kernel stack as names. A zeroed one of these is empty. */
struct kernel_addresses {
	VEC(struct kernel_address { uint64_t start, size, name_hash; }) by_name;
	int64_t read_at;
};

struct sleeper {
	struct thread_id id;
	struct python_plan python_plan; /* or zeros */

	/* What this user may not read stays empty. */
	bool is_gone;
	enum state state; /* runnable also if it is on a CPU */
	uint64_t cgroup;
	char *kernel_frames; /* as text */
	VEC(uint64_t) kernel_chain;
	uint64_t registers[2]; /* the stack pointer and the pc, which are all that /proc has */
	buffer user_stack;
	struct stack_piece piece;
	struct python_stack python;
	int64_t read_until; /* when the reading ended */
};

/* This one never blocks. */
bool thread_exists(int32_t tid);

/* @s must be zeroed, but for its id and its plan. @cgroup_root may be NULL. */
void sleeper_read(struct sleeper *s, const char *cgroup_root, bool with_user_stack);
/* Fills in `kernel_chain`. The first call is slow, so read all threads before it. */
void sleeper_find_frames(struct sleeper *s, struct kernel_addresses *addresses);
void sleeper_deinit(struct sleeper *s);

/* The sample refers to @s. Returns false if no part of the stack could be read. */
bool sleeper_to_sample(const struct sleeper *s, const struct arch *arch, struct sample_record *ret);

#endif
