// SPDX-License-Identifier: GPL-2.0-or-later
/* main calls mid, which calls HOT, which spins. Usage: chain [MS [MS-OF-SLEEP-AFTERWARDS]] */
#include <unistd.h>

#include "spin.h"

#ifndef HOT
#define HOT hot
#endif

#ifdef INLINED
#define INNER static inline __attribute__((always_inline))
#else
#define INNER static KEEP
#endif

/* Builds that differ only in a name can get the same build id. */
#define TEXT(name) #name
#define NAME_OF(name) TEXT(name)
const char build_name[] = NAME_OF(HOT);

INNER void HOT(long ms)
{
	SPIN_MS(ms); /* the hot line */
}

INNER void mid(long ms)
{
	HOT(ms);
}

#ifdef INLINED
static KEEP void outer(long ms)
{
	mid(ms);
}
#else
#define outer mid
#endif

KEEP int main(int argc, char **argv)
{
	outer(argument(argc, argv, 1, 100));
	if (argc > 2)
		usleep(1000 * argument(argc, argv, 2, 0));
	return 0;
}
