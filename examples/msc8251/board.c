// SPDX-License-Identifier: MIT OR GPL-2.0-or-later
/* The board support that the driver needs, written for the board that ovprof-sim simulates. */
#include "../../sim/board.h"
#include "../../kmod/msc8251/ovprof.h"

extern const char build_id_note[], build_id_note_end[];
extern char bss_start[], bss_end[];

int main(void);

void ovprof_board_acknowledge(void)
{
	BOARD_REGISTER(BOARD_ACKNOWLEDGE) = 1;
}

/* The simulated board has no cache, so the two cache functions do nothing. */
void ovprof_board_clean(const volatile void *memory, size_t size)
{
	(void)memory, (void)size;
}

void ovprof_board_invalidate(const volatile void *memory, size_t size)
{
	(void)memory, (void)size;
}

/*
 * The simulator passes the interrupted PC and registers as arguments. On a real core, an assembly
 * stub or the RTOS would save them.
 */
static void monitor_interrupt(uint32_t pc, const uint32_t *registers)
{
	ovprof_interrupt_at(
		&(struct ovprof_interrupted){ pc, registers[1], registers, BOARD_NR_REGISTERS });
}

static uint32_t read_timer(void)
{
	return BOARD_REGISTER(BOARD_TIMER);
}

/* There is only one stack. Under an RTOS, this would look at the current task. */
static uint32_t stack_end(uint32_t sp)
{
	(void)sp;
	return BOARD_STACK_END;
}

static const struct ovprof_hooks hooks = {
	.timer = read_timer,
	.timer_hz = BOARD_CLOCK_HZ,
	.stack_end = stack_end,
};

void reset(void)
{
	for (volatile char *byte = bss_start; byte < bss_end; byte++)
		*byte = 0;
	BOARD_REGISTER(BOARD_VECTOR) = (uintptr_t)monitor_interrupt;
	ovprof_set_hooks(&hooks);
	ovprof_init(BOARD_CLOCK_HZ, build_id_note, build_id_note_end - build_id_note);
	main();
}
