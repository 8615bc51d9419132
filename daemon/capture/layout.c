// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/capture/layout.h"

#include <sys/syscall.h>

#include "base/os/sysfs.h"
#include "daemon/system/procfs.h"

#define WORD sizeof(uint64_t)
#define TASK_WORDS 2048
#define SMALLEST_KERNEL_STACK (16 * KIB)
#define LARGEST_KERNEL_STACK (64 * KIB)
/* How far the stack pointer at the system call can be from one of our variables. */
#define NEARBY (16 * KIB)
#define LARGEST_THREAD_INFO 64
#define RUN_DELAY_TRIES 16

struct search {
	const struct program *program;
	uint64_t task[TASK_WORDS];
	struct peeked peeked;
};

static bool peek(struct search *s, uint64_t address, uint64_t offset)
{
	return program_peek(s->program, address, offset, sizeof(s->peeked.words), &s->peeked);
}

/* TASK_WORDS if @value is not there. */
static size_t position_of(const uint64_t *words, size_t count, uint64_t value)
{
	for (size_t i = 0; i < count; i++) {
		if (words[i] == value)
			return i;
	}
	return TASK_WORDS;
}

/* The top of a kernel stack has the registers of the very system call that reads it. */
static bool find_registers(struct search *s, uint64_t stack, uint32_t *ret)
{
	const uint64_t *words = s->peeked.words;
	uint64_t here = (uintptr_t)__builtin_frame_address(0);

	for (uint64_t size = SMALLEST_KERNEL_STACK; size <= LARGEST_KERNEL_STACK; size *= 2) {
		uint64_t offset = size - sizeof(s->peeked.words);

		if (!peek(s, stack, offset))
			return false;
		for (size_t i = PEEK_WORDS - PT_REGS_SP; i-- > 0;) {
			*ret = offset + i * WORD;
			if (words[i + PT_REGS_SYSTEM_CALL] == SYS_bpf &&
			    here - words[i + PT_REGS_SP] < NEARBY)
				return true;
		}
	}
	return false;
}

static bool find_stack(struct search *s, struct kernel_layout *ret)
{
	for (size_t i = 0; i < TASK_WORDS; i++) {
		ret->task_stack = i * WORD;
		if (s->task[i] >> 63 && s->task[i] % (4 * KIB) == 0 &&
		    find_registers(s, s->task[i], &ret->stack_registers))
			return true;
	}
	return false;
}

/* `mm` is followed by `active_mm`, which has the same value. */
static bool find_mm(struct search *s, struct kernel_layout *ret)
{
	uint64_t start_stack = procfs_start_stack(getpid());

	for (size_t i = 0; start_stack && i + 1 < TASK_WORDS; i++) {
		if (!(s->task[i] >> 63) || s->task[i] != s->task[i + 1] || !peek(s, s->task[i], 0))
			continue;
		size_t position = position_of(s->peeked.words, PEEK_WORDS, start_stack);

		ret->task_mm = i * WORD;
		ret->mm_start_stack = position * WORD;
		if (position < PEEK_WORDS)
			return true;
	}
	return false;
}

static bool find_thread_pointer(const struct search *s, struct kernel_layout *ret)
{
	size_t position = position_of(s->task, TASK_WORDS, (uintptr_t)__builtin_thread_pointer());

	ret->task_thread_pointer = position * WORD;
	return position < TASK_WORDS;
}

static void read_task(struct search *s)
{
	for (size_t i = 0; i < TASK_WORDS && peek(s, 0, i * WORD); i += PEEK_WORDS)
		memcpy(&s->task[i], s->peeked.words, sizeof(s->peeked.words));
}

/* The number of runs comes just before the delay. Both change if this thread is preempted. */
static uint32_t find_run_delay(struct search *s)
{
	for (int tries = 0; tries < RUN_DELAY_TRIES; tries++) {
		_cleanup_free_ char *text = read_small_file("/proc/thread-self/schedstat");
		char *rest = text ? strchr(text, ' ') : NULL;
		uint64_t delay = rest ? strtoull(rest, &rest, 10) : 0,
			 runs = rest ? strtoull(rest, NULL, 10) : 0;

		read_task(s);
		for (size_t i = 1; delay && i < TASK_WORDS; i++) {
			if (s->task[i] == delay && s->task[i - 1] == runs)
				return i * WORD;
		}
		usleep(1);
	}
	return 0;
}

struct error *kernel_layout_find(const struct program *program, struct kernel_layout *ret)
{
	_cleanup_free_ struct search *s = new0(struct search);

	s->program = program;
	/* arm64 saves the thread pointer only when it switches tasks. */
	usleep(1);
	read_task(s);
	if (!find_stack(s, ret) || !find_mm(s, ret) || !find_thread_pointer(s, ret))
		return error_new(
			"this kernel's task structure has a layout that ovprof does not know");
	/* The state lies between the thread_info and `stack`, unless the layout is randomized. */
	if (ret->task_stack > WORD && ret->task_stack <= LARGEST_THREAD_INFO + WORD &&
	    !(uint32_t)s->task[ret->task_stack / WORD - 1])
		ret->task_state = ret->task_stack - WORD;
	ret->task_run_delay = find_run_delay(s);
	return NULL;
}
