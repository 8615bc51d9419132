/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Walks the Python frames of a thread that is off the CPU, by reading its process's memory. This
 * can block.
 */
#ifndef OVPROF_DAEMON_PYTHON_REMOTE_H
#define OVPROF_DAEMON_PYTHON_REMOTE_H

#include "base/buffer.h"
#include "daemon/python/plan.h"

/* A zeroed one is empty. */
struct python_stack {
	buffer entries;		  /* union script_entry */
	VEC(buffer) descriptions; /* of the code that they refer to */
};

/* @inner_tid is the thread's id in its own pid namespace. */
void python_stack_read(struct python_stack *stack, const struct python_plan *plan, int32_t tid,
		       int32_t inner_tid);
void python_stack_deinit(struct python_stack *stack);

#endif
