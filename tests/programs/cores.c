// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: cores split MS   runs on_big for MS on CPU 0, then on_little for as long on CPU 1
 *        cores moved MS   the same, with on_big on CPU 1 and on_little on CPU 0
 *        cores timed MS   like split, but by the clock that counters use, which includes steal time
 *        cores user MS    like split, but by ticks in user mode, which leaves out interrupts' time
 *        cores flip MS    switches between left;left_leaf and right;right_leaf every few 100 us
 */
#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		abort();
}

#define TICKS_PER_MS 5

static int task_clock = -1;
static volatile struct perf_event_mmap_page *ticks;

/* Each tick adds an empty sample to the ring. */
static void count_user_ticks(void)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = 1000000 / TICKS_PER_MS,
					.exclude_kernel = 1 };

	ticks = mmap(NULL, 2L * getpagesize(), PROT_READ, MAP_SHARED,
		     (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0), 0);
	if (ticks == MAP_FAILED)
		abort();
}

static KEEP long elapsed_ms(void)
{
	long long ns;

	if (ticks)
		return (long)(ticks->data_head / sizeof(struct perf_event_header) / TICKS_PER_MS);
	if (task_clock < 0)
		return cpu_ms();
	return read(task_clock, &ns, sizeof(ns)) == sizeof(ns) ? (long)(ns / 1000000) : LONG_MAX;
}

#define RUN_MS(ms)                                                  \
	for (long end_ = elapsed_ms() + (ms); elapsed_ms() < end_;) \
	SPIN_ROUNDS(1000003)

static KEEP void on_big(long ms)
{
	RUN_MS(ms);
}

static KEEP void on_little(long ms)
{
	RUN_MS(ms);
}

#define SLACK_MS 3

/* Steal time comes in pauses of up to 100 ms. If one overruns a phase, the other catches up. */
static void run_equal_times(long ms)
{
	long spent[2] = {};

	for (int cpu = 0; spent[cpu] < ms - SLACK_MS; cpu = !cpu) {
		move_to(cpu);
		long start = elapsed_ms();

		(cpu ? on_little : on_big)(ms - spent[cpu]);
		spent[cpu] += elapsed_ms() - start;
		if (spent[cpu] > ms + SLACK_MS)
			ms = spent[cpu];
	}
}

/* The array makes the compiler set up a frame. */
#define LEAF(name)                             \
	static KEEP void name(long rounds)     \
	{                                      \
		volatile char room[256];       \
                                               \
		room[0] = 0;                   \
		SPIN_ROUNDS(rounds + room[0]); \
	}

LEAF(left_leaf)
LEAF(right_leaf)

static KEEP void left(long rounds)
{
	left_leaf(rounds);
}

static KEEP void right(long rounds)
{
	right_leaf(rounds);
}

KEEP int main(int argc, char **argv)
{
	long ms = argument(argc, argv, 2, 300);
	int moved = strcmp(argv[1], "moved") == 0;
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_TASK_CLOCK,
					.exclude_kernel = 1 };

	if (strcmp(argv[1], "timed") == 0) {
		task_clock = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
		run_equal_times(ms);
		return 0;
	}
	if (strcmp(argv[1], "user") == 0)
		count_user_ticks();
	move_to(moved);
	if (strcmp(argv[1], "flip") == 0) {
		FOR_MS(ms) {
			left(1500007 + round_ * 7919 % 500009);
			right(1500007 + round_ * 7919 % 500009);
		}
		return 0;
	}
	on_big(ms);
	move_to(!moved);
	on_little(ms);
	return 0;
}
