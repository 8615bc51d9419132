// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Spends its time in the kernel. The third form writes once a second.
 * Usage: calls random MS | calls yield MS | calls write MS FILE TEXT
 */
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "spin.h"

int main(int argc, char **argv)
{
	static char bytes[1 << 16];
	int fd = strcmp(argv[1], "write") == 0 ? open(argv[3], O_WRONLY) : -1;

	FOR_MS(argument(argc, argv, 2, 1000)) {
		if (strcmp(argv[1], "random") == 0 && getrandom(bytes, sizeof(bytes), 0) < 0)
			return 1;
		for (int i = 0; i < 100 && strcmp(argv[1], "yield") == 0; i++)
			sched_yield();
		if (fd >= 0 && (write(fd, argv[4], strlen(argv[4])) < 0 || sleep(1)))
			return 1;
	}
	return 0;
}
