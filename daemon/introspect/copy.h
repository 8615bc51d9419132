/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies the state and the stacks of a vCPU that stands still, as pieces; see kmod/stack_piece.h.
 * The BPF program does this at a KVM guest's interrupt, and the daemon does it while a Xen guest is
 * paused.
 *
 * It finds the task through the guest's per-CPU data, and the page tables through the task.
 * Registers are needed only to find the stacks and the mapping at the pc.
 *
 * Before including this, declare what structures.h and kmod/stack_copy.h ask for, and these two:
 * guest_maple_child(), which is maple_child(), and guest_enter(m, address), which makes the page
 * table at that kernel address the one for user addresses.
 */
#ifndef OVPROF_DAEMON_INTROSPECT_COPY_H
#define OVPROF_DAEMON_INTROSPECT_COPY_H

#define OVPROF_READS_BY_PAGE true
#include "daemon/introspect/structures.h"
#include "kmod/stack_copy.h"
#include "symbols/kernel/saved_registers.h"

#define TASK_IS_KERNEL_THREAD 0x00200000
#define LARGEST_KERNEL_STACK 65536
#define INTERRUPT_STACK_SIZE 16384
#define USER_CODE_SEGMENT 0x33
#define USER_STACK_SEGMENT 0x2b

/* A copy in progress. */
struct guest_copy {
	struct guest_state state;
	struct guest_registers registers;
	bool has_stacks, is_32_bit;
	uint32_t nr_pieces;
	struct ovprof_stack_copy kernel, user;
};

#define GUEST_MAX_COPY_STEPS(limit) \
	(OVPROF_MAX_COPY_STEPS(limit) + 2 * LARGEST_KERNEL_STACK / GUEST_PAGE_SIZE)

OVPROF_INLINE void read_task_name(struct guest_memory *m, uint64_t address,
				  char ret[GUEST_NAME_SIZE])
{
	uint64_t words[] = { guest_word(m, address), guest_word(m, address + 8) };

	__builtin_memcpy(ret, words, GUEST_NAME_SIZE);
}

OVPROF_INLINE void read_task(struct guest_memory *m, const struct guest_offsets *at, uint64_t task,
			     struct guest_state *s)
{
	uint64_t leader = guest_word(m, task + at->task_leader);
	uint64_t bits = guest_word(m, task + at->task_in_exec / 8);

	s->pid = (int32_t)guest_word(m, task + at->task_pid);
	s->tid = (int32_t)guest_word(m, task + at->task_tid);
	s->in_exec = bits >> at->task_in_exec % 8 & 1;
	s->start_time = guest_word(m, leader + at->task_start_time);
	read_task_name(m, task + at->task_name, s->thread);
	read_task_name(m, leader + at->task_name, s->process);
	/* A kernel thread only borrows an address space. */
	if (!(guest_word(m, task + at->task_flags) & TASK_IS_KERNEL_THREAD))
		s->mm = guest_word(m, task + at->task_mm);
}

OVPROF_INLINE void find_leaf(struct guest_memory *m, const struct guest_offsets *at, uint64_t pc,
			     struct guest_state *s)
{
	uint64_t node = guest_word(m, s->mm + at->mm_tree);
	bool is_vma = false;

	for (int depth = 0; !is_vma && depth < MAPLE_MAX_DEPTH; depth++) {
		is_vma = maple_type_of(node) == MAPLE_LEAF;
		node = guest_maple_child(m, node, pc);
	}
	if (!is_vma || !guest_read_mapping(m, at, s->mm, node, &s->leaf) || pc < s->leaf.start ||
	    pc >= s->leaf.end)
		s->leaf = (struct guest_mapping){};
}

/*
 * The user registers are at the top of the task's stack. But an interrupt first puts them on a
 * small stack of the CPU's, and its first instructions run there.
 */
OVPROF_INLINE uint64_t find_entry_frame(struct guest_memory *m, uint64_t sp, uint64_t bottom,
					uint64_t top)
{
	uint64_t frame = (sp | (GUEST_PAGE_SIZE - 1)) + 1 - 8ULL * X86_SAVED_WORDS;

	if (is_kernel_address(sp) && (sp < bottom || sp >= top) &&
	    (uint16_t)guest_word(m, frame + 8ULL * X86_SAVED_CS) == USER_CODE_SEGMENT &&
	    (uint16_t)guest_word(m, frame + 8ULL * X86_SAVED_SS) == USER_STACK_SEGMENT)
		return frame;
	return top - 8ULL * X86_SAVED_WORDS;
}

/* An interrupt's stack leads back to the task's, at a place that only unwinding finds. */
OVPROF_INLINE void begin_kernel_stack(uint64_t sp, uint64_t bottom, uint64_t top,
				      struct ovprof_stack_copy *ret)
{
	ret->at = sp & ~7ULL;
	ret->end = top;
	if (sp >= bottom && sp < top)
		return;
	ret->end = is_kernel_address(sp) ? ret->at + INTERRUPT_STACK_SIZE : 0;
	ret->next_at = bottom;
	ret->next_end = top;
}

OVPROF_INLINE void begin_user_stack(struct guest_memory *m, const struct guest_offsets *at,
				    uint64_t task, uint64_t sp, struct ovprof_stack_limits limits,
				    struct guest_copy *c)
{
	bool in_kernel = is_kernel_address(c->state.pc);
	uint64_t saved = c->state.entry_frame;
	struct ovprof_thread thread = {
		.sp = in_kernel ? guest_word(m, saved + 8ULL * X86_SAVED_SP) : sp,
		.thread_pointer = guest_word(m, task + at->task_thread_pointer),
		.is_main = c->state.pid == c->state.tid,
		.main_stack_end = guest_word(m, c->state.mm + at->mm_stack_start),
		.go_register = in_kernel ? guest_word(m, saved + 8ULL * X86_SAVED_R14) :
					   c->registers.values[GUEST_R14],
	};

	thread.go_variable = thread.thread_pointer - 8;
	c->is_32_bit = thread.main_stack_end <= UINT32_MAX;
	if (!is_kernel_address(thread.sp))
		ovprof_stack_copy_begin(m, &c->user, &thread, limits);
}

/*
 * @c must be zeroed, but for its registers and `state.vm`. @per_cpu is the vCPU's offset for
 * per-CPU variables. If the limits are 0, it copies no stack. If the guest's data does not check
 * out, `state.boot` stays 0.
 */
OVPROF_INLINE void guest_copy_begin(struct guest_memory *m, const struct guest_plan *plan,
				    uint64_t per_cpu, struct ovprof_stack_limits limits,
				    struct guest_copy *c)
{
	const struct guest_offsets *at = &plan->at;
	struct guest_state *s = &c->state;

	guest_take_failure(m);
	uint64_t task = guest_word(m, per_cpu + plan->current_task);
	uint64_t top = guest_word(m, per_cpu + plan->top_of_stack),
		 bottom = guest_word(m, task + at->task_stack);

	if (!is_kernel_address(task) || !is_kernel_address(bottom) ||
	    top - bottom > LARGEST_KERNEL_STACK)
		return;
	s->pc = c->registers.ip_is_stale ? 0 : c->registers.values[GUEST_IP];
	s->sp_is_stale = c->registers.sp_is_stale;
	read_task(m, at, task, s);
	if (s->mm)
		guest_read_stamp(m, at, s->mm, &s->stamp);
	if (guest_take_failure(m))
		return;
	s->boot = plan->boot;
	s->entry_frame = find_entry_frame(m, s->sp_is_stale ? 0 : c->registers.values[GUEST_SP],
					  bottom, top);
	bool in_kernel = is_kernel_address(s->pc);

	c->has_stacks = limits.size && s->pc;
	if (s->mm && s->pc && (!in_kernel || c->has_stacks))
		find_leaf(m, at,
			  in_kernel ? guest_word(m, s->entry_frame + 8ULL * X86_SAVED_IP) : s->pc,
			  s);
	if (!c->has_stacks)
		return;
	/* Code that keeps a frame pointer can be unwound without the stack pointer. */
	uint64_t sp = s->sp_is_stale ? c->registers.values[GUEST_BP] :
				       c->registers.values[GUEST_SP];

	if (in_kernel)
		begin_kernel_stack(sp, bottom, top, &c->kernel);
	if (!s->leaf.end)
		return;
	guest_enter(m, guest_word(m, s->mm + at->mm_page_table));
	begin_user_stack(m, at, task, sp, limits, c);
}

/* Like ovprof_stack_copy_step(). The state comes first, then the registers, and then the stacks. */
OVPROF_INLINE enum ovprof_copy_step guest_copy_step(struct guest_memory *m, struct guest_copy *c,
						    struct ovprof_piece_buffer *buffer)
{
	enum ovprof_copy_step result = OVPROF_COPY_PIECE;

	if (c->nr_pieces == 0) {
		__builtin_memcpy(buffer->words, &c->state, sizeof(c->state));
		ovprof_describe_piece(&c->user, buffer, OVPROF_PIECE_GUEST_STATE, 0,
				      sizeof(c->state));
	} else if (c->nr_pieces == 1 && c->has_stacks) {
		__builtin_memcpy(buffer->words, c->registers.values, sizeof(c->registers.values));
		ovprof_describe_piece(&c->user, buffer,
				      c->is_32_bit ? OVPROF_PIECE_REGISTERS_32 :
						     OVPROF_PIECE_REGISTERS_64,
				      (1ULL << GUEST_NR_REGISTERS) - 1,
				      sizeof(c->registers.values));
	} else {
		result = ovprof_stack_copy_step(m, &c->kernel, buffer);
		if (result == OVPROF_COPY_DONE)
			result = ovprof_stack_copy_step(m, &c->user, buffer);
	}
	if (result == OVPROF_COPY_PIECE) {
		buffer->piece.kind |= OVPROF_PIECE_OF_GUEST;
		buffer->piece.index = c->nr_pieces++;
	}
	return result;
}

#endif
