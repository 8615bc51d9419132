/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a BPF program reads of a thread at each switch and each timer sample. That program includes
 * this file too.
 *
 * A record at every switch would add half of what the switch itself costs. So within one slice of
 * time, it is left out if the thread is preempted, or waits at the same site as it last did. The
 * next record's run delay then covers several waits. Those have no stacks, and all but the last are
 * shorter than a slice.
 */
#ifndef OVPROF_DAEMON_STREAM_SCHED_FACTS_H
#define OVPROF_DAEMON_STREAM_SCHED_FACTS_H

#include "kmod/types.h"

/* Bits of the kernel's task_struct.__state. */
#define KERNEL_STATE_UNINTERRUPTIBLE 0x1002
#define KERNEL_STATE_IDLE 0x400

#define SCHED_MAX_FRAMES 127
#define SCHED_SLICE_BITS 19 /* about half a millisecond */

struct sched_facts {
	uint64_t run_delay; /* all the time that it has been runnable without a CPU, or 0 */
	uint32_t site;	    /* a hash of where in its program it waits */
	uint16_t state;	    /* the kernel's, or 0 */
	/* Its stack is taken because the site has few waits, and not by a random draw. */
	uint16_t is_exact;
};

#endif
