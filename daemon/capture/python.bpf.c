// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The BPF program for Python. It runs after the capture program, once ovprof has seen an
 * interpreter. It writes the thread's Python frames, after a description of any code that this CPU
 * has not described lately.
 */
#include "daemon/capture/common.bpf.h"

#define python_read(memory, to, address, size, limit) \
	((void)(memory), bpf_probe_read_user(to, bound(size, limit), as_pointer(address)) == 0)
#include "daemon/python/walk.h"

#define NR_DESCRIBED 2048
#define NR_THREAD_HINTS 256
/* Python keeps the value of pthread_self(). On arm64, the thread pointer is a little above that. */
#define THREAD_POINTER_SLACK 4096

/* What a CPU remembers from one sample to the next. */
struct memory {
	/* The code that its ring has had a description of: the id, plus the period of time. */
	uint64_t described[NR_DESCRIBED];
	struct thread_hint {
		uint64_t tid, state;
	} threads[NR_THREAD_HINTS];
};

struct walker {
	struct python_walk walk;
	struct python_plan plan;
	uint64_t period;
	long status; /* of the last piece */
};

ONE_VALUE(BPF_MAP_TYPE_ARRAY, struct capture_settings) settings SEC(".maps");
ONE_VALUE(BPF_MAP_TYPE_PERCPU_ARRAY, struct walker) walkers SEC(".maps");
ONE_VALUE(BPF_MAP_TYPE_PERCPU_ARRAY, struct python_description) descriptions SEC(".maps");
ONE_VALUE(BPF_MAP_TYPE_PERCPU_ARRAY, struct memory) memories SEC(".maps");

/* By the address at which the process's stack started. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_PYTHON_PROCESSES);
	__uint(key_size, sizeof(uint64_t));
	__uint(value_size, sizeof(struct python_plan));
} plans SEC(".maps");

static long walk_step(uint64_t number __attribute__((unused)), void **context)
{
	struct walker *w = value_of(&walkers);
	struct python_description *d = value_of(&descriptions);

	if (!w || !d)
		return 1;
	enum python_step step = python_walk_step(NULL, &w->walk, &w->plan, d);
	struct memory *memory = step == PYTHON_DESCRIBED ? value_of(&memories) : NULL;

	if (!memory)
		return step == PYTHON_DONE;
	uint64_t *described = &memory->described[d->code.id % NR_DESCRIBED];

	if (*described == d->code.id + w->period)
		return 0;
	w->status = bpf_perf_event_output(*context, &outputs, BPF_F_CURRENT_CPU, d,
					  bound(d->piece.size, sizeof(*d)));
	*described = w->status ? 0 : d->code.id + w->period;
	return w->status != 0;
}

SEC("perf_event") int ovprof_python(void *context)
{
	const struct capture_settings *s = value_of(&settings);
	uint64_t task = bpf_get_current_task();

	if (!s)
		return KEEP_SAMPLE;
	uint64_t start_stack =
		kernel_word(kernel_word(task + s->layout.task_mm) + s->layout.mm_start_stack);
	const struct python_plan *plan = bpf_map_lookup_elem(&plans, &start_stack);

	if (!plan)
		return KEEP_SAMPLE;
	struct walker *w = value_of(&walkers);
	struct memory *memory = value_of(&memories);
	uint32_t tid = bpf_get_current_pid_tgid();

	if (!w || !memory)
		return KEEP_SAMPLE;
	struct thread_hint *hint = &memory->threads[tid % NR_THREAD_HINTS];
	struct python_thread_key key = { plan->layout.thread.id,
					 kernel_word(task + s->layout.task_thread_pointer),
					 THREAD_POINTER_SLACK };

	w->plan = *plan;
	w->period = bpf_ktime_get_ns() >> SCRIPT_PERIOD_BITS;
	w->status = 0;
	python_walk_begin(NULL, &w->walk, &w->plan, key, hint->tid == tid ? hint->state : 0);
	bpf_loop(PYTHON_MAX_STEPS, walk_step, &context, 0);
	bool has_frames = python_walk_end(&w->walk);

	*hint = (struct thread_hint){ tid, has_frames ? w->walk.thread : 0 };
	if (has_frames && !w->status)
		w->status = bpf_perf_event_output(
			context, &outputs, BPF_F_CURRENT_CPU, &w->walk.piece,
			bound(w->walk.piece.size, sizeof(w->walk.piece) + sizeof(w->walk.entries)));
	/* As in output_end(). */
	return w->status == -ENOSPC ? DROP_SAMPLE : KEEP_SAMPLE;
}
