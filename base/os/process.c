// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/os/process.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/parse.h"
#include "base/util.h"

#define DESCRIPTOR_RESERVE 384

uint64_t raise_file_limit(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	struct rlimit raised = { limit.rlim_max, limit.rlim_max };

	return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

static uint64_t full_reserve(void)
{
	return MIN(raise_file_limit() * 3 / 4, DESCRIPTOR_RESERVE);
}

/* The kernel gives out the lowest free number, so all those below @fd are in use. */
bool descriptor_can_be_kept(int fd)
{
	return fd + full_reserve() < raise_file_limit();
}

uint64_t descriptors_in_reserve(void)
{
	_cleanup_close_ int lowest_free = open("/", O_PATH | O_CLOEXEC);

	return lowest_free < 0 ? 0 : MIN(raise_file_limit() - lowest_free, full_reserve());
}

struct owner sudo_caller(void)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
	uint32_t user, group;

	if (geteuid() != 0 || !uid || !gid || !parse_user_id(uid, &user) ||
	    !parse_user_id(gid, &group))
		user = group = UINT32_MAX;
	return (struct owner){ user, group };
}

static void do_nothing(int signal _unused_)
{
}

void survive_file_size_limit(void)
{
	struct sigaction earlier;

	/* Unlike SIG_IGN, a handler is not passed on to a command that we run. */
	if (sigaction(SIGXFSZ, NULL, &earlier) == 0 && earlier.sa_handler == SIG_DFL)
		signal(SIGXFSZ, do_nothing);
}
