/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/* The memory map of ovprof-sim's board. It is invented, and is not that of a real MSC8251. */
#ifndef OVPROF_SIM_BOARD_H
#define OVPROF_SIM_BOARD_H

#define BOARD_RAM_SIZE 0x100000 /* from address 0, with the stacks at the top */
#define BOARD_CLOCK_HZ 50000000 /* one instruction takes one cycle */

#define BOARD_DEVICES 0xfff10000u
#define BOARD_VECTOR 0x0      /* interrupt handler address; it gets the interrupted PC */
#define BOARD_ACKNOWLEDGE 0x4 /* a write clears the pending interrupt */
#define BOARD_DMA 0x8	      /* the number of DMA reads left to do */
#define BOARD_SEND 0xc	      /* the number of RapidIO packets left to send */

#define BOARD_REGISTER(offset) \
	(*(volatile uint32_t *)(BOARD_DEVICES + (offset))) /* NOLINT(*-int-to-ptr) */

#endif
