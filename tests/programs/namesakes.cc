// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Functions that share a name. Compile it twice, once with -DSECOND, and link both. In each pair,
 * the first function runs three times as long as the second.
 */
#include "spin.h"

#define INLINE inline __attribute__((always_inline))

void second_file(long ms);

static KEEP void helper(long ms)
{
	SPIN_MS(ms);
}

#ifdef SECOND
void second_file(long ms)
{
	helper(ms);
}
#else
KEEP void work(int ms)
{
	SPIN_MS(ms);
}

KEEP void work(double ms)
{
	SPIN_MS((long)ms);
}

/* The first is both inlined and called. The second is only inlined. */
INLINE void step(int ms)
{
	SPIN_MS(ms);
}

INLINE void step(char ms)
{
	SPIN_MS(ms);
}

static void (*volatile call_step)(int) = step;

KEEP int main()
{
	work(120);
	work(40.0);
	helper(120);
	second_file(40);
	step(60);
	call_step(60);
	step((char)40);
}
#endif
