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

static volatile struct {
	uint32_t control, reload, current;
} *const systick = (void *)SYSTICK_BASE; /* NOLINT(*-int-to-ptr) */

static struct ovprof_control *const shared = &ovprof_control.control;

static void restart(void)
{
	uint32_t period = shared->status.state == OVPROF_RUNNING ? shared->armed.slots[0].period :
								   0;

	systick->reload = (period ? period : shared->header.clock_hz >> HEARTBEAT_SHIFT) - 1;
	systick->current = 0;
	systick->control = RUN_ON_CORE_CLOCK_WITH_INTERRUPT;
}

void ovprof_systick_init(uint32_t clock_hz)
{
	ovprof_agent_init(OVPROF_PORT_SYSTICK, clock_hz, SYSTICK_BASE, NULL, 0);
	restart();
}

/* @frame is the exception frame that the core pushed: r0 to r3, r12, lr, pc and xPSR. */
void ovprof_systick_interrupt(const uint32_t *frame)
{
	const struct ovprof_request *request;

	ovprof_agent_begin();
	shared->status.interrupts++;
	if (shared->status.state == OVPROF_RUNNING) {
		shared->status.totals[0] += systick->reload + 1;
		if (shared->armed.slots[0].period)
			ovprof_agent_record(0, frame[6]);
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

/* Bit 2 of lr says whether the exception frame is on the main or the process stack. */
__attribute__((naked)) void ovprof_systick_handler(void)
{
	__asm__("mov r0, lr\n"
		"lsls r0, r0, #29\n"
		"mrs r0, msp\n"
		"bpl 1f\n"
		"mrs r0, psp\n"
		"1: ldr r1, =ovprof_systick_interrupt\n"
		"bx r1");
}
