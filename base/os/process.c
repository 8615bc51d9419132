// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/os/process.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/parse.h"

uint64_t raise_file_limit(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	struct rlimit raised = { limit.rlim_max, limit.rlim_max };

	return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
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
