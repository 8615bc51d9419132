/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Relates x86's time stamp counter, by which some jitdumps are dated, to the samples' clock. */
#ifndef OVPROF_SYMBOLS_JIT_TSC_CLOCK_H
#define OVPROF_SYMBOLS_JIT_TSC_CLOCK_H

#include "base/util.h"

struct tsc_clock {
	uint64_t ticks;	    /* a reading */
	int64_t time;	    /* of that reading */
	double ns_per_tick; /* or 0 if it is not known */
};

#endif
