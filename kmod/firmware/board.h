/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/*
 * The functions that your board code must provide to the driver. Each must also act as a memory
 * barrier. If the control block is in uncached memory, the two cache functions need only be
 * barriers.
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

#endif
