// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/os/process.h"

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
	uint64_t user, group;

	if (geteuid() != 0 || !uid || !gid || !parse_u64(uid, &user) || !parse_u64(gid, &group))
		user = group = UINT64_MAX;
	return (struct owner){ (uid_t)user, (gid_t)group };
}
