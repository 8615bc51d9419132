// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The capture program. It runs in the overflow interrupt, just before the kernel writes a sample.
 */
#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_helpers.h>

#include "daemon/capture/settings.h"

static inline const void *as_pointer(uint64_t address)
{
	return (const void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* The verifier has to see the bound on a size at the call itself. */
#define bound(size, limit)                         \
	({                                         \
		uint64_t size_ = (size);           \
		asm volatile("" : "+r"(size_));    \
		size_ > (limit) ? (limit) : size_; \
	})

#define ovprof_read_user(to, address, size)                                                 \
	(bpf_probe_read_user(                                                               \
		 to, __builtin_constant_p(size) ? (size) : bound(size, OVPROF_PIECE_BYTES), \
		 as_pointer(address)) == 0)
#include "kmod/stack_copy.h"

/*
 * After a ring was full, large stacks are truncated for this long, so that no more samples are
 * lost.
 */
#define BACKOFF_NS 100000000
#define BACKOFF_STACK_SIZE 65536

#define KEEP_SAMPLE 1
#define DROP_SAMPLE 0

char LICENSE[] SEC("license") = "GPL";

/*
 * It is in a map, where the verifier does not track values. On the stack, the loop would be too
 * complex for it.
 */
struct capture {
	struct ovprof_stack_copy copy;
	long status; /* of the last output */
	uint64_t backoff_end;
	struct ovprof_piece_buffer buffer;
};

#define ONE_VALUE(map_type, value_type)                 \
	struct {                                        \
		__uint(type, map_type);                 \
		__uint(max_entries, 1);                 \
		__uint(key_size, sizeof(uint32_t));     \
		__uint(value_size, sizeof(value_type)); \
	}

ONE_VALUE(BPF_MAP_TYPE_ARRAY, struct capture_settings) settings SEC(".maps");
ONE_VALUE(BPF_MAP_TYPE_ARRAY, struct peeked) peeked SEC(".maps");
ONE_VALUE(BPF_MAP_TYPE_PERCPU_ARRAY, struct capture) captures SEC(".maps");

/* For each CPU, an event that writes to the ring of its samples. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

OVPROF_INLINE void *value_of(void *map)
{
	uint32_t key = 0;

	return bpf_map_lookup_elem(map, &key);
}

/* 0 if it cannot be read. */
OVPROF_INLINE uint64_t kernel_word(uint64_t address)
{
	uint64_t word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), as_pointer(address));
	return word;
}

/*
 * The loader runs this directly, to find the kernel's layout, and never attaches it. The arguments
 * are an address, or 0 for the current task, and an offset from that.
 */
SEC("raw_tp") int ovprof_peek(const uint64_t *arguments)
{
	struct peeked *result = value_of(&peeked);

	if (!result)
		return -1;
	result->address = (arguments[0] ?: bpf_get_current_task()) + arguments[1];
	return (int)bpf_probe_read_kernel(result->words, sizeof(result->words),
					  as_pointer(result->address));
}

static long copy_step(uint64_t step __attribute__((unused)), void **context)
{
	struct capture *c = value_of(&captures);

	if (!c)
		return 1;
	enum ovprof_copy_step result = ovprof_stack_copy_step(&c->copy, &c->buffer);

	if (result == OVPROF_COPY_PIECE)
		c->status = bpf_perf_event_output(*context, &outputs, BPF_F_CURRENT_CPU, &c->buffer,
						  bound(c->buffer.piece.size, sizeof(c->buffer)));
	return result == OVPROF_COPY_DONE || c->status;
}

OVPROF_INLINE struct ovprof_stack_limits limits_now(const struct capture_settings *s,
						    uint64_t *backoff_end)
{
	if (*backoff_end && bpf_ktime_get_ns() > *backoff_end)
		*backoff_end = 0;
	if (*backoff_end && s->stack_size > BACKOFF_STACK_SIZE)
		return (struct ovprof_stack_limits){ BACKOFF_STACK_SIZE, BACKOFF_STACK_SIZE };
	return (struct ovprof_stack_limits){ s->stack_size, s->stack_size_if_end_unknown };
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
	ovprof_stack_copy_begin(&c->copy, &thread, limits_now(s, &c->backoff_end));
	c->status = 0;
	bpf_loop(OVPROF_MAX_COPY_STEPS(s->stack_size), copy_step, &context, 0);
	if (c->status != -ENOSPC)
		return KEEP_SAMPLE;
	c->backoff_end = bpf_ktime_get_ns() + BACKOFF_NS;
	/*
	 * The ring has counted the piece that did not fit as a lost record, and that stands for the
	 * sample.
	 */
	return DROP_SAMPLE;
}
