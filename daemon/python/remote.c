// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/python/remote.h"

#include <sys/uio.h>

static bool read_memory(const int32_t *tid, void *to, uint64_t address, size_t size)
{
	struct iovec from = { (void *)address, size }; /* NOLINT(performance-no-int-to-ptr) */

	return process_vm_readv(*tid, &(struct iovec){ to, size }, 1, &from, 1, 0) == (ssize_t)size;
}

#define python_read(memory, to, address, size, limit) \
	((size) <= (limit) && read_memory(memory, to, address, size))
#include "daemon/python/walk.h"

void python_stack_read(struct python_stack *stack, const struct python_plan *plan, int32_t tid,
		       int32_t inner_tid)
{
	_cleanup_free_ struct python_walk *w = new0(struct python_walk);
	_cleanup_free_ struct python_description *d = new0(struct python_description);
	enum python_step step = PYTHON_GOES_ON;

	python_walk_begin(&tid, w, plan,
			  (struct python_thread_key){ plan->layout.thread.native_id, inner_tid, 0 },
			  0);
	for (int i = 0; i < PYTHON_MAX_STEPS && step != PYTHON_DONE; i++) {
		step = python_walk_step(&tid, w, plan, d);
		if (step == PYTHON_DESCRIBED)
			buffer_append(vec_push(&stack->descriptions, {}), &d->code,
				      d->piece.size - sizeof(d->piece));
	}
	if (python_walk_end(w))
		buffer_append(&stack->entries, w->entries, w->piece.size - sizeof(w->piece));
}

void python_stack_deinit(struct python_stack *stack)
{
	vec_for_each(description, &stack->descriptions)
		vec_deinit(description);
	vec_deinit(&stack->descriptions);
	vec_deinit(&stack->entries);
}
