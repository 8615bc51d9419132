/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Recordings as files: recognizing a recording, and putting a new one in place without destroying
 * the file that had its name. A writer holds a lock on its file for as long as it lives.
 */
#ifndef OVPROF_STORE_FILE_H
#define OVPROF_STORE_FILE_H

#include <sys/types.h>

#include "base/error.h"

struct recording_file {
	uint64_t size;
	bool in_wal_mode;
	bool has_wal; /* it has a write-ahead log that is not empty */
	bool live;    /* a writer has it open */
};

/* Fails, with the remedy, unless @path is a recording. */
struct error *recording_file_probe(const char *path, struct recording_file *ret);
/*
 * Like recording_file_probe(), but keeps the file open. The caller must close *@fd_ret after SQLite
 * has closed the file, because closing any descriptor of a file drops all of this process's locks
 * on it.
 */
struct error *recording_file_open(const char *path, struct recording_file *ret, int *fd_ret);

/*
 * Whether @path is a file that perf wrote, or the directory of `perf record --threads`. Like
 * recording_file_probe(), this drops the process's locks on the file.
 */
bool is_perf_data(const char *path);

/* SQLite would apply a leftover write-ahead log to the next file with the same name. */
void recording_file_remove_logs(const char *path);
/* Removes the file and its logs. */
void recording_file_remove(const char *path);

/* A new file that grows under a temporary name until it is published. */
struct output_file {
	char *path;	 /* with no symbolic links */
	char *temporary; /* NULL once published */
	int fd;
};

/* Checks that @path may be created or replaced. @owner and @group may be -1. */
struct error *output_file_init(struct output_file *file, const char *path, uid_t owner,
			       gid_t group);
/* Takes over an existing recording, as if it had just been published. */
struct error *output_file_reopen(struct output_file *file, const char *path);
/*
 * Removes the file if it was not published. Close SQLite first, because this drops SQLite's locks.
 */
void output_file_deinit(struct output_file *file);
/* Renames an earlier recording to PATH.old, and this file to PATH. SQLite must not have it open. */
struct error *output_file_publish(struct output_file *file);

#endif
