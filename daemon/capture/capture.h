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

#include "base/error.h"

struct capture;

/* The error says why this user, this kernel or this build cannot use it. */
struct error *capture_create(uint32_t stack_size, uint32_t stack_size_if_end_unknown,
			     struct capture **ret);
void capture_destroy(struct capture *capture);
DEFINE_CLEANUP(struct capture, capture_destroy)

/*
 * While a BPF program for a kprobe or a tracepoint runs, the kernel drops, and does not count, each
 * sample that would run another program. This fails if there are such programs. It looks at
 * those that are newer than *@last_id, and updates that.
 */
struct error *capture_check_for_tracers(uint32_t *last_id);

/* @fd is a PERF_COUNT_SW_BPF_OUTPUT event on @cpu. */
struct error *capture_set_output(struct capture *capture, int cpu, int fd);
/* @fd is a hardware, software or breakpoint event. Its children inherit the program. */
struct error *capture_attach(const struct capture *capture, int fd);

#endif
