// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Loads libraries that all have one path, inode and modification time.
 * Usage: plugins STEP..., of which each is one of these:
 *
 *   stop, resume    its parent
 *   load FILE       copies FILE over plugin.so, and loads that in place of the last
 *   run MS          calls `enter`
 *   link PATH       maps a file for a moment, and leaves a link to PATH in its place
 *   wait MS
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spin.h"

static void *load(const char *path, void *last)
{
	if (last)
		dlclose(last);
	int from = open(path, O_RDONLY), to = open("plugin.so", O_WRONLY | O_CREAT, 0755);

	sendfile(to, from, NULL, 1 << 20);
	futimens(to, (struct timespec[]){ { 1, 0 }, { 1, 0 } });
	close(from);
	close(to);
	return dlopen("./plugin.so", RTLD_NOW);
}

static int leave_link(const char *path)
{
	int fd = open("mapped", O_RDWR | O_CREAT | O_EXCL, 0755);

	munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0), 1);
	close(fd);
	return symlink(path, "link") || rename("link", "mapped");
}

int main(int argc, char **argv)
{
	void *plugin = NULL;

	for (int i = 1; i < argc; i++) {
		const char *step = argv[i];

		if (strcmp(step, "stop") == 0)
			kill(getppid(), SIGSTOP);
		else if (strcmp(step, "resume") == 0)
			kill(getppid(), SIGCONT);
		else if (strcmp(step, "load") == 0)
			plugin = load(argv[++i], plugin);
		else if (strcmp(step, "run") == 0)
			((void (*)(long))dlsym(plugin, "enter"))(argument(argc, argv, ++i, 0));
		else if (strcmp(step, "wait") == 0)
			usleep(1000 * argument(argc, argv, ++i, 0));
		else if (strcmp(step, "link") != 0 || leave_link(argv[++i]))
			return 2;
	}
	return 0;
}
