// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/introspect/paused.h"

static void guest_enter(struct guest_memory *m, uint64_t page_table)
{
	m->user_table = guest_page_entry(m, page_table) & PAGE_ADDRESS;
}

#define guest_maple_child maple_child
#define ovprof_read_user(memory, to, address, size) guest_read(memory, address, to, size)
#include "daemon/introspect/copy.h"

void guest_copy_paused(struct guest_ram *ram, const struct guest_plan *plan, uint64_t per_cpu,
		       const struct guest_registers *registers, struct ovprof_stack_limits limits,
		       buffer *ret)
{
	struct guest_memory m = { ram, .kernel = { plan->page_table, plan->levels } };
	struct guest_copy copy = { .registers = *registers };
	struct ovprof_piece_buffer piece;
	enum ovprof_copy_step step = OVPROF_COPY_SKIPPED;

	guest_copy_begin(&m, plan, per_cpu, limits, &copy);
	for (size_t left = GUEST_MAX_COPY_STEPS(limits.size); left && step != OVPROF_COPY_DONE;
	     left--) {
		step = guest_copy_step(&m, &copy, &piece);
		if (step == OVPROF_COPY_PIECE)
			buffer_append(ret, &piece, piece.piece.size);
	}
}
