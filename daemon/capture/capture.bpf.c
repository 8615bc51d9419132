// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The capture program. It runs in the overflow interrupt, just before the kernel writes a sample.
 */
#include "daemon/capture/common.bpf.h"

#define ovprof_read_user(memory, to, address, size)                                         \
	((void)(memory),                                                                    \
	 bpf_probe_read_user(                                                               \
		 to, __builtin_constant_p(size) ? (size) : bound(size, OVPROF_PIECE_BYTES), \
		 as_pointer(address)) == 0)
#include "kmod/stack_copy.h"

/*
 * It is in a map, where the verifier does not track values. On the stack, the loop would be too
 * complex for it.
 */
struct capture {
	struct ovprof_stack_copy copy;
	struct output output;
};

ONE_VALUE(BPF_MAP_TYPE_ARRAY, struct capture_settings) settings SEC(".maps");
ONE_VALUE(BPF_MAP_TYPE_PERCPU_ARRAY, struct capture) captures SEC(".maps");
/* The program for Python, once there is a use for it. */
ONE_VALUE(BPF_MAP_TYPE_PROG_ARRAY, uint32_t) next SEC(".maps");

static long copy_step(uint64_t step __attribute__((unused)), void **context)
{
	struct capture *c = value_of(&captures);

	if (!c)
		return 1;
	return output_step(*context, &c->output,
			   ovprof_stack_copy_step(NULL, &c->copy, &c->output.buffer));
}

/* The context starts with the sample's registers. */
SEC("perf_event") int ovprof_capture(const uint64_t *context)
{
	const struct capture_settings *s = value_of(&settings);
	uint64_t task = bpf_get_current_task(), sampled_sp = context[PT_REGS_SP];
	struct capture *c = value_of(&captures);

	if (!s || !c)
		return KEEP_SAMPLE;
	uint64_t mm = kernel_word(task + s->layout.task_mm);

	if (!mm)
		return KEEP_SAMPLE;
	uint64_t registers = kernel_word(task + s->layout.task_stack) + s->layout.stack_registers;
	uint64_t ids = bpf_get_current_pid_tgid();
	struct ovprof_thread thread = {
		.sp = kernel_word(registers + sizeof(uint64_t) * PT_REGS_SP),
		.thread_pointer = kernel_word(task + s->layout.task_thread_pointer),
		.is_main = (uint32_t)ids == ids >> 32,
		.main_stack_end = kernel_word(mm + s->layout.mm_start_stack),
		.go_register = kernel_word(registers + sizeof(uint64_t) * PT_REGS_GO),
	};

	thread.go_variable = thread.thread_pointer + GO_VARIABLE_OFFSET;
	/* A precise sample's registers are from a moment before the interrupt. */
	if (thread.sp - sampled_sp < OVPROF_SMALLEST_PAGE)
		thread.sp = sampled_sp;
	ovprof_stack_copy_begin(NULL, &c->copy, &thread, output_begin(&c->output, s->limits));
	bpf_loop(OVPROF_MAX_COPY_STEPS(s->limits.size), copy_step, &context, 0);
	if (output_end(&c->output) == DROP_SAMPLE)
		return DROP_SAMPLE;
	bpf_tail_call((void *)context, &next, 0);
	return KEEP_SAMPLE;
}
