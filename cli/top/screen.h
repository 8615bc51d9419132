/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Draws `top` on the terminal, and reads the keyboard. */
#ifndef OVPROF_CLI_TOP_SCREEN_H
#define OVPROF_CLI_TOP_SCREEN_H

#include "cli/top/model.h"

/* Fails if there is no terminal to draw on. */
struct error *top_screen_check(void);

/* Runs until the user quits or a signal arrives, and then restores the terminal. */
struct error *top_screen_run(struct top_model *model);

#endif
