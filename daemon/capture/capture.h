/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Loads the capture program, a BPF program that runs at each sample of the events that it is
 * attached to. It writes the thread's user stack into the sample's ring, as pieces that precede the
 * sample.
 *
 * The kernel's own copy of a stack stops at 64 KiB and at the first page that was never touched,
 * leaves out the red zone, and takes its full size in the ring however little of the stack is in
 * use.
 */
#ifndef OVPROF_DAEMON_CAPTURE_CAPTURE_H
#define OVPROF_DAEMON_CAPTURE_CAPTURE_H

#include "daemon/capture/program.h"

struct error *capture_load(struct ovprof_stack_limits limits, struct program **ret);
/* Loads the program for wall-clock. *@layout_ret shows what it is able to read. */
struct error *capture_load_waits(struct kernel_layout *layout_ret, struct program **ret);
/* Loads the program that walks Python's frames. */
struct error *capture_load_python(struct program **ret);

#endif
