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

static unsigned int walk_user(uint64_t *frames, unsigned int room)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long fp = frame_pointer(regs), link[2];
	unsigned int count = 0;

	if (!room || !current->mm || (current->flags & PF_KTHREAD) || !user_mode(regs))
		return 0;
	frames[count++] = instruction_pointer(regs);
#ifdef CONFIG_X86
	if (!user_64bit_mode(regs))
#else
	if (compat_user_mode(regs))
#endif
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

static void add_stacks(struct session_cpu *cpu, struct pt_regs *regs)
{
	struct ovprof_sample *sample = &cpu->scratch.sample;
	uint64_t *frames = cpu->scratch.frames;

	if (!user_mode(regs))
		sample->nr_kernel = walk_kernel(regs, frames, OVPROF_MAX_FRAMES);
	sample->nr_user =
		walk_user(frames + sample->nr_kernel, OVPROF_MAX_FRAMES - sample->nr_kernel);
	sample->size += (sample->nr_kernel + sample->nr_user) * sizeof(*frames);
	if (sample->nr_kernel + sample->nr_user == OVPROF_MAX_FRAMES)
		sample->flags |= OVPROF_SAMPLE_CUT;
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
	if (cpu->session->request.flags & OVPROF_ARM_STACKS)
		add_stacks(cpu, regs);
	used = ovprof_ring_used(producer);
	/* Waking the reader takes locks, so defer it until this interrupt has returned. */
	if (ovprof_ring_write(producer, cpu->scratch.words, sample->size) &&
	    used < producer->size / 4 && used + sample->size >= producer->size / 4)
		irq_work_queue(&cpu->wakeup);
	settle_drops(cpu);
	atomic_set_release(&cpu->busy, 0);
}
