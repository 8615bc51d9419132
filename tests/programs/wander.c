// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes some 4,000 page faults a second, each on a random stack. That fills a recording quickly, at
 * little cost in CPU time. It runs until it is killed.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define DEPTH 40

static volatile char *page;

static void descend(int depth);

#define DEFINE_BRANCH(name)              \
	static KEEP void name(int depth) \
	{                                \
		descend(depth - 1);      \
	}

DEFINE_BRANCH(left)
DEFINE_BRANCH(right)

static KEEP void descend(int depth)
{
	if (!depth)
		*page = 1;
	else if (random() % 2)
		left(depth);
	else
		right(depth);
}

int main(void)
{
	page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (;;) {
		for (int i = 0; i < 50; i++) {
			descend(DEPTH);
			madvise((void *)page, 1, MADV_DONTNEED);
		}
		usleep(10000);
	}
}
