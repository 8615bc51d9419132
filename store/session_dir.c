// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/session_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "store/model.h"

const char *session_dir_path(const char *given)
{
	const char *variable = getenv("OVPROF_SESSION_DIR");

	return given ?: variable && *variable ? variable : DEFAULT_SESSION_DIR;
}

char *session_dir_recording(const char *given)
{
	return xasprintf("%s/" DEFAULT_RECORDING, session_dir_path(given));
}

static void make_parents(const char *path)
{
	_cleanup_free_ char *copy = xstrdup(path);

	for (char *s = copy + (*copy == '/'); (s = strchr(s, '/')) && s[strspn(s, "/")];
	     *s++ = '/') {
		*s = '\0';
		mkdir(copy, 0755);
	}
}

struct error *session_dir_open(const char *path, int *fd_ret)
{
	struct stat st;

	make_parents(path);
	_cleanup_close_ int fd = mkdir(path, 0700) < 0 && errno != EEXIST ?
					 -1 :
					 open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &st) < 0)
		return error_remedy(error_errno("cannot use the session directory %s", path),
				    "Use sudo, or name one of your own with --session-dir.");
	if (st.st_uid != geteuid() || (st.st_mode & (S_IWGRP | S_IWOTH)))
		return error_remedy(
			error_new("will not use the session directory %s: %s", path,
				  st.st_uid != geteuid() ? "it belongs to another user" :
							   "others may write to it"),
			"Name another with --session-dir, or fix it with chown and chmod go-w.");
	*fd_ret = take_fd(fd);
	return NULL;
}
