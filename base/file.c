// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "base/text.h"

/* Such locks belong to the whole process, so this does too. */
static struct stat locked_files[MAX_LOCKED_FILES];

void set_locked_files(const char *const paths[MAX_LOCKED_FILES])
{
	for (size_t i = 0; i < MAX_LOCKED_FILES; i++) {
		if (!paths || stat(paths[i], &locked_files[i]) < 0)
			locked_files[i] = (struct stat){};
	}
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
	array_for_each(locked, locked_files) {
		if (locked->st_mode && is_same_file(locked, &st)) {
			errno = EBUSY;
			return -1;
		}
	}
	/* O_NONBLOCK: a lease on the file must not hold us up either. */
	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	int fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	/* A chroot may have no /proc. */
	return fd < 0 && errno == ENOENT ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags) :
					   fd;
}

ssize_t read_at(int fd, void *data, size_t len, uint64_t offset)
{
	size_t done = 0;

	while (done < len) {
		ssize_t got = pread(fd, (char *)data + done, len - done, (off_t)(offset + done));

		if (got < 0 && errno != EINTR)
			return -1;
		if (got == 0)
			break;
		done += MAX(got, 0);
	}
	return (ssize_t)done;
}

struct error *read_fd(int fd, const char *path, uint64_t limit, buffer *ret)
{
	struct stat st;
	uint64_t size = fstat(fd, &st) == 0 ? st.st_size : 0;

	while (size <= limit && ret->len <= limit) {
		vec_reserve(ret, 4 * KIB);
		ssize_t got = read(fd, ret->items + ret->len, ret->cap - ret->len);

		if (got < 0 && errno != EINTR)
			return error_errno("cannot read %s", path);
		if (got == 0)
			return NULL;
		ret->len += MAX(got, 0);
	}
	return error_new("%s is larger than the limit of %s", path, format_size(limit).text);
}

struct error *read_file(const char *path, uint64_t limit, buffer *ret)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_errno("cannot open %s", path);
	return read_fd(fd, path, limit, ret);
}

struct error *read_text_file(const char *path, uint64_t limit, buffer *ret)
{
	TRY(read_file(path, limit, ret));
	text_normalize(ret);
	return NULL;
}

#define format_path(path, format)                             \
	do {                                                  \
		va_list args_;                                \
		va_start(args_, format);                      \
		vsnprintf(path, sizeof(path), format, args_); \
		va_end(args_);                                \
	} while (0)

char *read_small_file(const char *path_format, ...)
{
	_cleanup_vec_ buffer text = {};
	char path[PATH_MAX];

	format_path(path, path_format);
	if (failed(read_file(path, 4 * MIB, &text)))
		return NULL;
	return xstrdup(text_trim(buffer_string(&text)));
}

long read_kernel_setting(const char *name, long fallback)
{
	_cleanup_free_ char *text = read_small_file("/proc/sys/kernel/%s", name);

	return text ? strtol(text, NULL, 10) : fallback;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void list_directory(string_list *ret, const char *path_format, ...)
{
	char path[PATH_MAX];

	format_path(path, path_format);
	_cleanup_(closedirp) DIR *dir = opendir(path);

	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		if (entry->d_name[0] != '.')
			vec_push(ret, xstrdup(entry->d_name));
	}
	vec_sort(ret, compare_names);
}

int memory_file(const void *data, size_t len)
{
	_cleanup_close_ int fd = memfd_create("ovprof", MFD_CLOEXEC);

	for (size_t done = 0; fd >= 0 && done < len;) {
		ssize_t put = pwrite(fd, (const char *)data + done, len - done, (off_t)done);

		if (put <= 0)
			return -1;
		done += put;
	}
	return take_fd(fd);
}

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
