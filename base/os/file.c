// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/sysmacros.h>

#include "base/text/format.h"

int fstat_cached(int fd, struct stat *ret)
{
	struct statx st;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &st) < 0)
		return -1;
	*ret = (struct stat){
		.st_dev = makedev(st.stx_dev_major, st.stx_dev_minor),
		.st_ino = st.stx_ino,
		.st_size = (off_t)st.stx_size,
		.st_mtim = { st.stx_mtime.tv_sec, st.stx_mtime.tv_nsec },
		.st_ctim = { st.stx_ctime.tv_sec, st.stx_ctime.tv_nsec },
	};
	return 0;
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

int memory_file_from(int fd, uint64_t offset, uint64_t len)
{
	_cleanup_close_ int copy = memory_file("", 0);

	for (off_t at = (off_t)offset; copy >= 0 && (uint64_t)at - offset < len;) {
		if (sendfile(copy, fd, &at, offset + len - at) <= 0)
			return -1;
	}
	return take_fd(copy);
}
