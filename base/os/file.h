/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads files as bytes, and compares what stat() says about them. */
#ifndef OVPROF_BASE_OS_FILE_H
#define OVPROF_BASE_OS_FILE_H

#include <sys/stat.h>
#include <time.h>

#include "base/buffer.h"
#include "base/error.h"

DEFINE_CLEANUP(FILE, fclose)

/* File timestamps come from a coarse clock, which lags by up to one tick. */
#define FILE_TIME_SLACK (11 * NS_PER_MS)

static inline int64_t stat_time(struct timespec time)
{
	/* A file's owner can set its times to any value, so clamp them. */
	return MIN(MAX(time.tv_sec, 0), INT64_MAX / 2 / NS_PER_S) * NS_PER_S + time.tv_nsec;
}

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Reads until @len bytes or the end of the file. Returns how many, or -1. */
ssize_t read_at(int fd, void *data, size_t len, uint64_t offset);
/* Like fstat(), but it never asks a file server. It sets the device, inode, size and times. */
int fstat_cached(int fd, struct stat *ret);
/* Appends the rest of a file to @ret. Fails if that comes to more than @limit bytes. */
struct error *read_fd(int fd, const char *path, uint64_t limit, buffer *ret);
struct error *read_file(const char *path, uint64_t limit, buffer *ret);

/* A file that exists only in memory and holds a copy of @data, or -1. */
int memory_file(const void *data, size_t len);
/* Likewise, with a copy of a part of the file @fd. */
int memory_file_from(int fd, uint64_t offset, uint64_t len);

#endif
