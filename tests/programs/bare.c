// SPDX-License-Identifier: GPL-2.0-or-later
/* A library that needs no relocation, so it runs wherever its bytes are. */
#include "spin.h"

#ifndef HOT
#define HOT hot
#endif
#ifndef SCALE
#define SCALE 1
#endif

static KEEP void HOT(long count)
{
	SPIN_ROUNDS(count * SCALE);
}

KEEP void enter(long count)
{
	HOT(count);
}
