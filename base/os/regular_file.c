// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/os/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "base/os/file.h"

/* Such locks belong to the whole process, so this does too. */
static struct stat locked_files[MAX_LOCKED_FILES];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void set_locked_files(const char *const paths[MAX_LOCKED_FILES])
{
	struct stat files[MAX_LOCKED_FILES];

	for (size_t i = 0; i < MAX_LOCKED_FILES; i++) {
		if (!paths || stat(paths[i], &files[i]) < 0)
			files[i] = (struct stat){};
	}
	pthread_mutex_lock(&mutex);
	memcpy(locked_files, files, sizeof(files));
	pthread_mutex_unlock(&mutex);
}

static bool is_locked(const struct stat *st)
{
	bool found = false;

	pthread_mutex_lock(&mutex);
	array_for_each(locked, locked_files)
		found |= locked->st_mode && is_same_file(locked, st);
	pthread_mutex_unlock(&mutex);
	return found;
}

int open_regular(const char *path, int flags)
{
	_cleanup_close_ int handle = open(path, O_PATH | O_CLOEXEC | flags);
	struct stat st;
	char again[32];

	if (handle < 0 || fstat(handle, &st) < 0)
		return -1;
	if (!S_ISREG(st.st_mode)) {
		errno = S_ISDIR(st.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	if (is_locked(&st)) {
		errno = EBUSY;
		return -1;
	}
	/* O_NONBLOCK: a lease on the file must not hold us up either. */
	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	int fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	/* A chroot may have no /proc. */
	return fd < 0 && errno == ENOENT ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags) :
					   fd;
}
