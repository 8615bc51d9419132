/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Random numbers that are good enough to vary a sampling period, and safe to use in an NMI. */
#ifndef OVPROF_KMOD_RANDOM_H
#define OVPROF_KMOD_RANDOM_H

#include "types.h"

/* This is the top half of a linear congruential generator, so any *@state is a valid seed. */
static inline uint32_t ovprof_random_below(uint64_t *state, uint32_t limit)
{
	*state = *state * 6364136223846793005u + 1442695040888963407u;
	return (uint32_t)((*state >> 32) * limit >> 32);
}

#endif
