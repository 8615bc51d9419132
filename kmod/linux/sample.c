// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The code that runs in the overflow interrupt. It takes no locks, never allocates, and never
 * faults.
 */
#include <linux/cgroup.h>
#include <linux/compat.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#ifdef CONFIG_X86
#include <asm/unwind.h>
#else
#include <asm/pointer_auth.h>
#endif

#include "session.h"

#ifdef CONFIG_X86
#define copy_from_user_here copy_from_user_nmi
#define strip_signature(address) (address)
#define is_64_bit(regs) user_64bit_mode(regs)
#define GO_VARIABLE_OFFSET (-8)

/* Puts the general registers in @words in perf_event's order, and returns their mask. */
static uint64_t save_registers(const struct pt_regs *r, uint64_t *words, uint64_t *thread_pointer,
			       uint64_t *go_register)
{
	const uint64_t values[] = { r->ax,  r->bx,  r->cx,  r->dx,  r->si, r->di,
				    r->bp,  r->sp,  r->ip,  r->r8,  r->r9, r->r10,
				    r->r11, r->r12, r->r13, r->r14, r->r15 };

	memcpy(words, values, sizeof(values));
	*thread_pointer = current->thread.fsbase;
	*go_register = r->r14;
	return GENMASK_ULL(8, 0) | GENMASK_ULL(23, 16);
}

static unsigned int walk_kernel(struct pt_regs *regs, uint64_t *frames, unsigned int room)
{
	struct unwind_state state;
	unsigned int count = 0;

	frames[count++] = instruction_pointer(regs);
	/* A software event has synthesized registers, which lack the always-set EFLAGS bit. */
	if (regs->flags & X86_EFLAGS_FIXED)
		unwind_start(&state, current, regs, NULL);
	else
		unwind_start(&state, current, NULL, (unsigned long *)regs->sp);
	for (; !unwind_done(&state) && count < room; unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);

		if (!address)
			break;
		if (count > 1 || address != frames[0])
			frames[count++] = address;
	}
	return count;
}
#else
#define copy_from_user_here copy_from_user_nofault
#define strip_signature(address) ((address) & ~ptrauth_user_pac_mask())
#define is_64_bit(regs) (!compat_user_mode(regs))
#define GO_VARIABLE_OFFSET 16

static uint64_t save_registers(const struct pt_regs *r, uint64_t *words, uint64_t *thread_pointer,
			       uint64_t *go_register)
{
	memcpy(words, r->regs, sizeof(r->regs));
	words[31] = r->sp;
	words[32] = r->pc;
	*thread_pointer = read_sysreg(tpidr_el0);
	*go_register = r->regs[28];
	return GENMASK_ULL(32, 0);
}

/*
 * The kernel exports no unwinder that starts from given registers. So unwind from here, and drop
 * the frames of the interrupt handler.
 */
static unsigned int walk_kernel(struct pt_regs *regs, uint64_t *frames, unsigned int room)
{
	unsigned int count = stack_trace_save((unsigned long *)frames, room, 0), first = 0;

	while (first < count && frames[first] != instruction_pointer(regs))
		first++;
	memmove(frames, frames + first, (count - first) * sizeof(*frames));
	frames[0] = instruction_pointer(regs);
	return max(count - first, 1u);
}
#endif

#define ovprof_read_user(memory, to, address, size) \
	((void)(memory), !copy_from_user_here(to, (const void __user *)(address), size))
#include "../stack_copy.h"

/* The registers with which the current thread entered the kernel, or NULL if it has none. */
static struct pt_regs *user_registers(void)
{
	struct pt_regs *regs = task_pt_regs(current);

	return current->mm && !(current->flags & PF_KTHREAD) && user_mode(regs) &&
			       user_stack_pointer(regs) ?
		       regs :
		       NULL;
}

/* Writes the thread's registers and stack to the ring. Returns false if they did not fit. */
static bool copy_user_stack(struct session_cpu *cpu, struct pt_regs *regs)
{
	const struct ovprof_arm *request = &cpu->session->request;
	struct ovprof_piece_buffer *buffer = &cpu->piece;
	struct ovprof_thread thread = { .sp = user_stack_pointer(regs),
					.is_main = current->pid == current->tgid,
					.main_stack_end = current->mm->start_stack };
	enum ovprof_copy_step step = OVPROF_COPY_PIECE;
	struct ovprof_stack_copy copy;
	uint64_t mask =
		save_registers(regs, buffer->words, &thread.thread_pointer, &thread.go_register);

	thread.go_variable = thread.thread_pointer + GO_VARIABLE_OFFSET;
	ovprof_stack_copy_begin(NULL, &copy, &thread,
				(struct ovprof_stack_limits){ request->stack_size,
							      request->stack_size_if_end_unknown });
	ovprof_describe_piece(&copy, buffer,
			      is_64_bit(regs) ? OVPROF_PIECE_REGISTERS_64 :
						OVPROF_PIECE_REGISTERS_32,
			      mask, hweight64(mask) * sizeof(uint64_t));
	for (; step != OVPROF_COPY_DONE; step = ovprof_stack_copy_step(NULL, &copy, buffer)) {
		if (step == OVPROF_COPY_PIECE &&
		    !ovprof_ring_write(&cpu->producer, (const uint64_t *)buffer,
				       buffer->piece.size))
			return false;
	}
	return true;
}

static unsigned int walk_user(struct pt_regs *regs, uint64_t *frames, unsigned int room)
{
	unsigned long fp = frame_pointer(regs), link[2];
	unsigned int count = 0;

	if (!room)
		return 0;
	frames[count++] = instruction_pointer(regs);
	if (!is_64_bit(regs))
		return count;
	while (count < room && fp && IS_ALIGNED(fp, sizeof(long)) &&
	       !copy_from_user_here(link, (const void __user *)fp, sizeof(link)) && link[1]) {
		frames[count++] = strip_signature(link[1]);
		fp = link[0] > fp ? link[0] : 0;
	}
	return count;
}

static void describe_task(const struct session *session, struct ovprof_sample *sample)
{
	rcu_read_lock();
	sample->pid = pid_alive(current) ? task_tgid_nr_ns(current, session->pids) : -1;
	sample->tid = pid_alive(current) ? task_pid_nr_ns(current, session->pids) : -1;
#ifdef CONFIG_CGROUP_PERF
	sample->cgroup = cgroup_id(task_css(current, perf_event_cgrp_id)->cgroup);
#endif
	rcu_read_unlock();
}

/* Returns false if the ring is full, and has counted the sample as dropped. */
static bool add_stacks(struct session_cpu *cpu, struct pt_regs *regs)
{
	struct ovprof_sample *sample = &cpu->scratch.sample;
	uint64_t *frames = cpu->scratch.frames;
	struct pt_regs *user = user_registers();
	bool copies = cpu->session->request.stack_size;

	if (!user_mode(regs))
		sample->nr_kernel = walk_kernel(regs, frames, OVPROF_MAX_FRAMES);
	if (user && !copies)
		sample->nr_user = walk_user(user, frames + sample->nr_kernel,
					    OVPROF_MAX_FRAMES - sample->nr_kernel);
	sample->size += (sample->nr_kernel + sample->nr_user) * sizeof(*frames);
	if (sample->nr_kernel + sample->nr_user == OVPROF_MAX_FRAMES)
		sample->flags |= OVPROF_SAMPLE_CUT;
	if (!user || !copies)
		return true;
	sample->flags |= OVPROF_SAMPLE_PIECES;
	return copy_user_stack(cpu, user);
}

void settle_drops(struct session_cpu *cpu)
{
	if (atomic_read(&cpu->nested))
		ovprof_ring_drop(&cpu->producer, atomic_xchg(&cpu->nested, 0));
}

void record_sample(struct session_cpu *cpu, unsigned int event, uint64_t weight, bool throttled,
		   struct pt_regs *regs)
{
	struct ovprof_producer *producer = &cpu->producer;
	struct ovprof_sample *sample = &cpu->scratch.sample;
	uint32_t used;

	if (atomic_xchg(&cpu->busy, 1)) {
		atomic_inc(&cpu->nested);
		return;
	}
	*sample = (struct ovprof_sample){
		.size = sizeof(*sample),
		.event = event,
		.mode = user_mode(regs) ? OVPROF_MODE_USER : OVPROF_MODE_KERNEL,
		.flags = throttled ? OVPROF_SAMPLE_THROTTLED : 0,
		.cpu = cpu->number,
		.time = ktime_get_mono_fast_ns(),
		.pc = instruction_pointer(regs),
		.weight = weight,
	};
	describe_task(cpu->session, sample);
	used = ovprof_ring_used(producer);
	if (!(cpu->session->request.flags & OVPROF_ARM_STACKS) || add_stacks(cpu, regs))
		ovprof_ring_write(producer, cpu->scratch.words, sample->size);
	/* Waking the reader takes locks, so defer it until this interrupt has returned. */
	if (used < producer->size / 4 && ovprof_ring_used(producer) >= producer->size / 4)
		irq_work_queue(&cpu->wakeup);
	settle_drops(cpu);
	atomic_set_release(&cpu->busy, 0);
}
