// SPDX-License-Identifier: GPL-2.0-or-later
/* Code for constructed samples to point into. It is never run. */
#include "spin.h"

static volatile int counter;

static KEEP void leaf(void)
{
	counter++;
	counter++;
}

static KEEP void other(void)
{
	counter--;
	counter--;
}

static KEEP void mid(void)
{
	leaf();
	other();
	counter++;
}

KEEP int main(void)
{
	mid();
	return counter;
}
