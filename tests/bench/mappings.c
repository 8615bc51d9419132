// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Maps a page of its own file as code, many times, and runs for a moment after each.
 * Usage: mappings COUNT STEP. The page of mapping N is number N * STEP modulo COUNT, so STEP sets
 * the order of the addresses. It must have no factor in common with COUNT.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../programs/spin.h"

int main(int argc, char **argv)
{
	long count = argument(argc, argv, 1, 1), step = argument(argc, argv, 2, 1);
	long page = sysconf(_SC_PAGESIZE);
	char *area = mmap(NULL, count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open(argv[0], O_RDONLY);

	for (long i = 0; i < count; i++) {
		if (area == MAP_FAILED ||
		    mmap(area + i * (count + step) % count * page, page, PROT_READ | PROT_EXEC,
			 MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) {
			perror("mmap");
			return 1;
		}
		SPIN_ROUNDS(20000);
	}
	return 0;
}
