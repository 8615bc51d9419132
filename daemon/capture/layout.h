/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the few offsets in the kernel's structures that the capture program needs. Many kernels
 * have no BTF to state them. So this searches the calling thread's own task for values that it
 * knows.
 */
#ifndef OVPROF_DAEMON_CAPTURE_LAYOUT_H
#define OVPROF_DAEMON_CAPTURE_LAYOUT_H

#include "daemon/capture/program.h"

struct error *kernel_layout_find(const struct program *program, struct kernel_layout *ret);

#endif
