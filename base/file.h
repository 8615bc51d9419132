/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading files, including those whose path or contents someone else controls. */
#ifndef OVPROF_BASE_FILE_H
#define OVPROF_BASE_FILE_H

#include <dirent.h>
#include <sys/stat.h>
#include <time.h>

#include "base/buffer.h"
#include "base/error.h"

DEFINE_CLEANUP(FILE, fclose)
DEFINE_CLEANUP(DIR, closedir)

/* A file's times come from a clock that lags by up to a tick. */
#define FILE_TIME_SLACK (11 * NS_PER_MS)

static inline int64_t stat_time(struct timespec time)
{
	/* Anyone can set a file's time to anything. */
	return MIN(MAX(time.tv_sec, 0), INT64_MAX / 2 / NS_PER_S) * NS_PER_S + time.tv_nsec;
}

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#define MAX_LOCKED_FILES 2

/*
 * Closing any descriptor of a file drops the POSIX locks that this process has on it, and anyone
 * can make a link to one. So open_regular() refuses @paths, until this is called again. NULL is
 * none.
 */
void set_locked_files(const char *const paths[MAX_LOCKED_FILES]);
/*
 * Opens @path for reading only if it is a regular file, so that no FIFO blocks and no device sees
 * an open. Returns -1 with errno set otherwise. @flags may hold O_NOFOLLOW.
 */
int open_regular(const char *path, int flags);
/* Reads until @len bytes or the end of the file. Returns how many, or -1. */
ssize_t read_at(int fd, void *data, size_t len, uint64_t offset);
/* Appends the rest of a file to @ret. Fails if that comes to more than @limit bytes. */
struct error *read_fd(int fd, const char *path, uint64_t limit, buffer *ret);
struct error *read_file(const char *path, uint64_t limit, buffer *ret);
/* Reads a file that a person saved, as UTF-8 with LF line ends and no byte order mark. */
struct error *read_text_file(const char *path, uint64_t limit, buffer *ret);
/* The trimmed contents of a small file such as a sysctl, or NULL. The caller frees them. */
_printf_(1, 2) char *read_small_file(const char *path_format, ...);
/* The number in /proc/sys/kernel/@name, or @fallback. */
long read_kernel_setting(const char *name, long fallback);
/* The sorted names in a directory, without those that start with a dot. */
_printf_(2, 3) void list_directory(string_list *ret, const char *path_format, ...);
/* A file that exists only in memory and holds a copy of @data, or -1. */
int memory_file(const void *data, size_t len);
/* Raises the limit on open files as far as allowed, and returns it. */
uint64_t raise_file_limit(void);

struct owner {
	uid_t user;
	gid_t group;
};

/* Whom output belongs to under sudo. Otherwise both are -1. */
struct owner sudo_caller(void);

#endif
