// SPDX-License-Identifier: GPL-2.0-or-later
/* Two functions with identical code, of which only one runs, and a function with two names. */
#include "spin.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void inside_idle(long ms)
{
	SPIN_MS(ms);
}

INLINE void inside_busy(long ms)
{
	SPIN_MS(ms);
}

KEEP void idle(long ms)
{
	inside_idle(ms);
}

KEEP void busy(long ms)
{
	inside_busy(ms);
}

KEEP void aliased(long ms)
{
	SPIN_MS(ms + 1);
}

extern void other_name(long ms) __attribute__((weak, alias("aliased")));

KEEP int main(int argc, char **argv)
{
	(argc > 2 ? idle : busy)(argument(argc, argv, 1, 100));
	aliased(50);
	return 0;
}
