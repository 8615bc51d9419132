// SPDX-License-Identifier: MIT OR GPL-2.0-or-later
/* Firmware for QEMU's mps2-an385 board. It spends 75% of its time in heavy(), 25% in light(). */
#include "systick.h"

#define CLOCK_HZ 25000000

extern char stack_top[];

void ovprof_board_clean(const volatile void *memory, size_t size)
{
	(void)memory, (void)size;
}

void ovprof_board_invalidate(const volatile void *memory, size_t size)
{
	(void)memory, (void)size;
}

/* There is only one stack. Under an RTOS, this would look at the current task. */
static uint32_t stack_end(uint32_t sp)
{
	(void)sp;
	return (uint32_t)(uintptr_t)stack_top;
}

static const struct ovprof_hooks hooks = { .stack_end = stack_end };

#define SPIN(rounds)       \
	while ((rounds)--) \
	__asm__ volatile("" : "+r"(rounds))

__attribute__((noinline)) void heavy(uint32_t rounds)
{
	SPIN(rounds);
}

__attribute__((noinline)) void light(uint32_t rounds)
{
	SPIN(rounds);
}

void reset(void)
{
	ovprof_set_hooks(&hooks);
	ovprof_systick_init(CLOCK_HZ);
	for (uint32_t round = 0;; round++) {
		uint32_t rounds = 3001 + (round * 7919 & 2047);

		heavy(3 * rounds);
		light(rounds);
	}
}

__attribute__((section(".vectors"), used)) static const struct {
	void *stack;
	void (*handlers[15])(void);
} vectors = { stack_top, { [0] = reset, [14] = ovprof_systick_handler } };
