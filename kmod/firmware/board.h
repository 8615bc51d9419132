/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/*
 * What your board code provides to the driver: three functions, and optional hooks. Each of the
 * three must also act as a memory barrier. If the control block is in uncached memory, the two
 * cache functions need only be barriers.
 */
#ifndef OVPROF_KMOD_FIRMWARE_BOARD_H
#define OVPROF_KMOD_FIRMWARE_BOARD_H

#include "../types.h"

/* Clears the interrupt at the interrupt controller. */
void ovprof_board_acknowledge(void);

/* Writes this range back from the data cache, so that the host can read it. */
void ovprof_board_clean(const volatile void *memory, size_t size);

/* Invalidates this range in the data cache, so that the core sees what the host wrote. */
void ovprof_board_invalidate(const volatile void *memory, size_t size);

/* The code that the interrupt stopped. */
struct ovprof_interrupted {
	uint32_t pc, sp;
	/* For PowerPC: r0 to r31, lr and pc. For Cortex-M: r0 to r12, sp, lr and pc. */
	const uint32_t *registers;
	uint32_t nr_registers; /* or 0, for a sample with no call stack */
};

struct ovprof_task {
	uint32_t id;
	const char *name;	  /* or NULL; the driver copies its first 16 bytes */
	uint32_t interrupt_level; /* above 0 if the interrupted code is an interrupt handler */
};

/* Any of these may be NULL. The driver calls them from its interrupt handler. */
struct ovprof_hooks {
	/* Reads a timer that counts up at @timer_hz, wraps at 2^32, and never stops. */
	uint32_t (*timer)(void);
	uint32_t timer_hz;
	/* Describes the interrupted task. *@ret starts as zeros, which means no task. */
	void (*task)(struct ovprof_task *ret);
	/* Returns the address just above the stack that @sp points into, or 0 if it is unknown. */
	uint32_t (*stack_end)(uint32_t sp);
};

#ifndef OVPROF_DISABLE
/* Call this once, before the driver is started. The driver keeps the pointer. */
void ovprof_set_hooks(const struct ovprof_hooks *hooks);
#else
#define ovprof_set_hooks(...) ((void)(__VA_ARGS__))
#endif

#endif
