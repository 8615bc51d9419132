// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Spends three quarters of its time in NAME_leaf under NAME_heavy, and one under NAME_light. Builds
 * with different NAMEs have the same addresses. Usage: callers MS [NEXT-COMMAND...]
 */
#include <unistd.h>

#include "spin.h"

#define PASTE(name, suffix) name##suffix
#define EXPAND(name, suffix) PASTE(name, suffix)
#define NAMED(suffix) EXPAND(NAME, suffix)

#ifndef NAME
#define NAME first
#endif

KEEP __attribute__((aligned(4096))) void NAMED(_leaf)(long rounds)
{
	SPIN_ROUNDS(rounds);
}

KEEP void NAMED(_heavy)(long rounds)
{
	NAMED(_leaf)(3 * rounds);
}

KEEP void NAMED(_light)(long rounds)
{
	NAMED(_leaf)(rounds);
}

KEEP int main(int argc, char **argv)
{
	FOR_MS(argument(argc, argv, 1, 1000)) {
		long rounds = 100003 + round_ * 7919 % 100003;

		NAMED(_heavy)(rounds);
		NAMED(_light)(rounds);
	}
	return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
