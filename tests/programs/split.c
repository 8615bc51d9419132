// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Spends three quarters of its time in heavy and one in light. Usage: split [MS [PAUSE-MS]]
 * MS is CPU time. The pause follows each round, which takes less than a millisecond.
 */
#include <unistd.h>

#include "spin.h"

/* Both loops have the same alignment, or one could run faster. */
static KEEP __attribute__((aligned(4096))) void heavy(long rounds)
{
	SPIN_ROUNDS(rounds);
}

static KEEP __attribute__((aligned(4096))) void light(long rounds)
{
	SPIN_ROUNDS(rounds);
}

KEEP int main(int argc, char **argv)
{
	FOR_MS(argument(argc, argv, 1, 1000)) {
		long rounds = 300007 + round_ * 7919 % 200003;

		heavy(3 * rounds);
		light(rounds);
		if (argc > 2)
			usleep(1000 * argument(argc, argv, 2, 0));
	}
	return 0;
}
