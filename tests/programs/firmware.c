// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Firmware for ovprof-sim, whose costs are known to the instruction. Define RUN as one of the
 * run_ functions. With PERIOD defined, it samples the clock by itself, with the request's FLAGS.
 * With BARE defined, its board code has no hooks, and passes the driver only the PC.
 */
#include "../../kmod/firmware/control.h"
#include "../../kmod/msc8251/ovprof.h"
#include "../../sim/board.h"

#define KEEP __attribute__((noinline))
/* One cycle for each of @count, and one more. */
#define SPIN(count) __asm__ volatile("1: bdnz 1b" : "+c"(count))
/* Keeps a call from being a jump, which would leave no frame. */
#define STAY() __asm__ volatile("")

#ifndef RUN
#define RUN run_frames
#endif
#ifndef FLAGS
#define FLAGS 0
#endif

extern const char build_id_note[], build_id_note_end[];
extern char bss_start[], bss_end[];

/* This comes first, so that the handler is at address 0. */
void monitor_interrupt(uint32_t pc, const uint32_t *registers)
{
#ifdef BARE
	(void)registers;
	ovprof_interrupt(pc);
#else
	ovprof_interrupt_at(
		&(struct ovprof_interrupted){ pc, registers[1], registers, BOARD_NR_REGISTERS });
#endif
}

void ovprof_board_acknowledge(void)
{
	BOARD_REGISTER(BOARD_ACKNOWLEDGE) = 1;
}

void ovprof_board_clean(const volatile void *memory, size_t size)
{
	(void)memory, (void)size;
}

void ovprof_board_invalidate(const volatile void *memory, size_t size)
	__attribute__((alias("ovprof_board_clean")));

/* A frame of exactly 1,000 cycles: 499, 299 and 198 in its three parts, and 4 in the loop. */
#define FUNCTION(name, body) \
	".type " name ", @function\n" name ": " body "\n.size " name ", . - " name "\n"
#define PART(name, count) FUNCTION(name, "li 3, " count "\nmtctr 3\n1: bdnz 1b\nblr")
__asm__(".text\n" PART("fifty", "496") PART("thirty", "296")
		PART("twenty", "195") ".globl run_frames\n" FUNCTION(
			"run_frames", "bl fifty\nbl thirty\nbl twenty\nb run_frames"));
void run_frames(void);

KEEP void work(uint32_t count)
{
	SPIN(count);
}

KEEP void often(void)
{
	for (int i = 0; i < 3; i++)
		work(2000);
	STAY();
}

KEEP void seldom(void)
{
	work(2000);
	STAY();
}

void run_callers(void)
{
	for (;;) {
		often();
		seldom();
	}
}

static volatile struct ovprof_task current;

static void run_as(uint32_t id, const char *name, uint32_t interrupt_level, uint32_t count)
{
	BOARD_REGISTER(BOARD_MASK) = 1;
	current.id = id;
	current.name = name;
	current.interrupt_level = interrupt_level;
	BOARD_REGISTER(BOARD_MASK) = 0;
	work(count);
}

/* Two tasks share one function, and an interrupt handler runs on top of the second. */
void run_tasks(void)
{
	for (;;) {
		run_as(0xc0000010, "audio", 0, 6000);
		run_as(7, "a-network-task-with-a-long-name", 0, 3000);
		run_as(7, "a-network-task-with-a-long-name", 2, 1000);
	}
}

static void fetch(uint32_t reads)
{
	BOARD_REGISTER(BOARD_DMA) = reads;
	while (BOARD_REGISTER(BOARD_DMA))
		;
}

/* Half of the time it does DMA with interrupts masked, for 5 ms of a 50 MHz clock. */
void run_masked(void)
{
	for (;;) {
		BOARD_REGISTER(BOARD_MASK) = 1;
		fetch(250000 / 40);
		BOARD_REGISTER(BOARD_MASK) = 0;
		work(250000);
	}
}

/* One pass in four through "decode" is slow. Every "frame" also has 10 DMA reads. */
void run_regions(void)
{
	for (uint32_t round = 0;; round++) {
		unsigned int frame = ovprof_region_enter("frame");
		unsigned int decode = ovprof_region_enter("decode");

		work(round % 4 ? 10000 : 50000);
		ovprof_region_leave(decode);
		fetch(10);
		ovprof_region_leave(frame);
		fetch(7);
	}
}

void run_unnamed_region(void)
{
	for (;;) {
		ovprof_region_begin();
		seldom();
		ovprof_region_end();
		fetch(7);
	}
}

/* It works in one function, and then for ever in another. */
void run_phases(void)
{
	work(2000000);
	run_frames();
}

volatile uint32_t results[2];

void run_reader(void)
{
	static const struct ovprof_request request = {
		.nr_slots = 2, .slots = { { 0 }, { .counter = 1, .select = 64 } }
	};

	ovprof_arm(&request);
	fetch(1234);
	results[0] = ovprof_read(1);
	uint64_t before = ovprof_read(0);

	work(20000);
	results[1] = ovprof_read(0) - before;
	run_frames();
}

static uint32_t read_timer(void)
{
	return BOARD_REGISTER(BOARD_TIMER);
}

static void describe_task(struct ovprof_task *ret)
{
	ret->id = current.id;
	ret->name = current.name;
	ret->interrupt_level = current.interrupt_level;
}

static uint32_t stack_end(uint32_t sp)
{
	(void)sp;
	return BOARD_STACK_END;
}

const struct ovprof_hooks hooks = { read_timer, BOARD_CLOCK_HZ, describe_task, stack_end };

void reset(void)
{
	for (volatile char *byte = bss_start; byte < bss_end; byte++)
		*byte = 0;
	BOARD_REGISTER(BOARD_VECTOR) = (uintptr_t)monitor_interrupt;
#ifndef BARE
	ovprof_set_hooks(&hooks);
#endif
	ovprof_init(BOARD_CLOCK_HZ, build_id_note, build_id_note_end - build_id_note);
#ifdef PERIOD
	static const struct ovprof_request request = { .nr_slots = 1,
						       .flags = FLAGS,
						       .slots = { { .period = PERIOD } } };

	ovprof_arm(&request);
#endif
	RUN();
	STAY();
}
