// SPDX-License-Identifier: MIT OR GPL-2.0-or-later
/*
 * An ovprof port for any Cortex-M, with the SysTick timer as its only counter. To use it, put
 * ovprof_systick_handler in the vector table, and call ovprof_systick_init().
 */
#include "systick.h"

#include "../../kmod/firmware/agent.h"

#define SYSTICK_BASE 0xe000e010u
#define RUN_ON_CORE_CLOCK_WITH_INTERRUPT 7
#define LONGEST_PERIOD (1u << 24)
#define HEARTBEAT_SHIFT 7
#define XPSR_PADDED (1u << 9) /* the core left a word free, to align the frame */
#define EXC_RETURN_NO_FLOATS (1u << 4)
#define FLOAT_FRAME_SIZE 72

static volatile struct {
	uint32_t control, reload, current;
} *const systick = (void *)SYSTICK_BASE; /* NOLINT(*-int-to-ptr) */

static struct ovprof_control *const shared = &ovprof_control.control;

/* The length of the period under way. A new reload value applies only to the period after it. */
static uint32_t this_period;

static uint32_t draw_period(void)
{
	if (shared->status.state == OVPROF_RUNNING && shared->armed.slots[0].period)
		return ovprof_agent_period(0, LONGEST_PERIOD);
	return shared->header.clock_hz >> HEARTBEAT_SHIFT;
}

static void restart(void)
{
	this_period = draw_period();
	systick->reload = this_period - 1;
	systick->current = 0;
	systick->control = RUN_ON_CORE_CLOCK_WITH_INTERRUPT;
}

void ovprof_systick_init(uint32_t clock_hz)
{
	ovprof_agent_init(OVPROF_PORT_SYSTICK, clock_hz, SYSTICK_BASE, NULL, 0);
	restart();
}

/* What the core pushes on an exception. */
struct frame {
	uint32_t r0_to_r3[4], r12, lr, pc, xpsr;
};

/* What ovprof_systick_handler() pushes. */
struct saved {
	uint32_t padding, r8_to_r11[4], r4_to_r7[4], exc_return;
};

static void record(uint32_t weight, const struct frame *frame, const struct saved *saved)
{
	uint32_t sp = (uint32_t)(uintptr_t)(frame + 1) + (frame->xpsr & XPSR_PADDED ? 4 : 0) +
		      (saved->exc_return & EXC_RETURN_NO_FLOATS ? 0 : FLOAT_FRAME_SIZE);
	uint32_t registers[16];

	for (int i = 0; i < 4; i++) {
		registers[i] = frame->r0_to_r3[i];
		registers[4 + i] = saved->r4_to_r7[i];
		registers[8 + i] = saved->r8_to_r11[i];
	}
	registers[12] = frame->r12;
	registers[13] = sp;
	registers[14] = frame->lr;
	registers[15] = frame->pc;
	ovprof_agent_record(0, weight,
			    &(struct ovprof_interrupted){ frame->pc, sp, registers, 16 });
}

void ovprof_systick_interrupt(const struct frame *frame, const struct saved *saved)
{
	const struct ovprof_request *request;
	uint32_t ended = this_period;

	this_period = systick->reload + 1;
	systick->reload = draw_period() - 1;
	ovprof_agent_begin();
	shared->status.interrupts++;
	if (shared->status.state == OVPROF_RUNNING) {
		shared->status.totals[0] += ended;
		ovprof_agent_advance(ended);
		if (shared->armed.slots[0].period)
			record(ended, frame, saved);
	}
	request = ovprof_agent_request();
	if (request) {
		ovprof_agent_arm(request);
		if (request->nr_slots > 1 ||
		    (request->nr_slots && request->slots[0].period > LONGEST_PERIOD))
			shared->status.state = OVPROF_REFUSED;
		restart();
	}
	ovprof_agent_end();
}

/*
 * Bit 2 of lr says whether the exception frame is on the main or the process stack. A Cortex-M0
 * cannot push r8 to r11 directly.
 */
__attribute__((naked)) void ovprof_systick_handler(void)
{
	__asm__("mov r0, lr\n"
		"lsls r0, r0, #29\n"
		"mrs r0, msp\n"
		"bpl 1f\n"
		"mrs r0, psp\n"
		"1: push {r4-r7, lr}\n"
		"mov r4, r8\n"
		"mov r5, r9\n"
		"mov r6, r10\n"
		"mov r7, r11\n"
		"push {r3-r7}\n"
		"mov r1, sp\n"
		"bl ovprof_systick_interrupt\n"
		"add sp, #20\n"
		"pop {r4-r7, pc}");
}
