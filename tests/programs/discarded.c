// SPDX-License-Identifier: GPL-2.0-or-later
/* With --gc-sections, the lines of `unused` stay behind at address 0, and overlap real code. */
#include "spin.h"

volatile long sink;

#define TIMES_4(x) x x x x
#define TIMES_1024(x) TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(x)))))

void unused(void)
{
	TIMES_1024(sink += 3; sink *= 5;)
}

int main(void)
{
	SPIN_MS(100); /* the hot line */
	return 0;
}
