/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
#ifndef OVPROF_EXAMPLES_CORTEX_M_SYSTICK_H
#define OVPROF_EXAMPLES_CORTEX_M_SYSTICK_H

#include "../../kmod/firmware/board.h"

/* Starts SysTick. @clock_hz is the core's clock rate. */
void ovprof_systick_init(uint32_t clock_hz);
void ovprof_systick_handler(void);

#endif
