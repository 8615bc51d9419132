// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes a file hang for ovprof, as a dead NFS server would, and for no other program. It prints a
 * line when it is ready and for each access that it holds up, and lets go when it is killed.
 * With TRIGGER, it holds nothing up until that file exists.
 * Usage: hang FILE open|read [TRIGGER]
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/fanotify.h>
#include <unistd.h>

static bool is_ovprof(int pid)
{
	char path[64], name[8] = "";

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	int fd = open(path, O_RDONLY);
	bool found = read(fd, name, sizeof(name) - 1) > 0 && strncmp(name, "ovprof", 6) == 0;

	close(fd);
	return found;
}

int main(int argc, char **argv)
{
	struct fanotify_event_metadata event;
	int fd = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY);

	if (argc < 3 || fanotify_mark(fd, FAN_MARK_ADD,
				      strcmp(argv[2], "open") ? FAN_ACCESS_PERM : FAN_OPEN_PERM,
				      AT_FDCWD, argv[1]) < 0)
		return 1;
	dprintf(STDOUT_FILENO, "ready\n");
	while (read(fd, &event, sizeof(event)) == sizeof(event)) {
		struct fanotify_response allow = { event.fd, FAN_ALLOW };

		if (is_ovprof(event.pid) && (!argv[3] || access(argv[3], F_OK) == 0))
			dprintf(STDOUT_FILENO, "held\n");
		else if (write(fd, &allow, sizeof(allow)) < 0 || close(event.fd) < 0)
			return 1;
	}
	return 1;
}
