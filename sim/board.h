/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/* The memory map of ovprof-sim's board. It is invented, and is not that of a real MSC8251. */
#ifndef OVPROF_SIM_BOARD_H
#define OVPROF_SIM_BOARD_H

#define BOARD_RAM_SIZE 0x100000 /* from address 0, with the stacks at the top */
#define BOARD_STACK_END 0xfc010 /* just above the main stack */
#ifndef BOARD_CLOCK_HZ
#define BOARD_CLOCK_HZ 50000000 /* one instruction takes one cycle */
#endif

/*
 * The interrupt handler is an ordinary function. Its arguments are the interrupted PC, and the
 * address of the saved registers: r0 to r31, lr and pc.
 */
#define BOARD_NR_REGISTERS 34

#define BOARD_DEVICES 0xfff10000u
#define BOARD_VECTOR 0x0      /* a write sets the interrupt handler's address */
#define BOARD_ACKNOWLEDGE 0x4 /* a write clears the pending interrupt */
#define BOARD_DMA 0x8	      /* the number of DMA reads left to do */
#define BOARD_SEND 0xc	      /* the number of RapidIO packets left to send */
#define BOARD_MASK 0x10	      /* while this is not 0, the interrupt waits */
#define BOARD_TIMER 0x14      /* counts cycles, and never stops */

#define BOARD_REGISTER(offset) \
	(*(volatile uint32_t *)(BOARD_DEVICES + (offset))) /* NOLINT(*-int-to-ptr) */

#endif
