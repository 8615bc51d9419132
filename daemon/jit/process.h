/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One process of a runtime, and the files that --jit has made it write. The process's owner
 * controls its directories, so every file is reached through a directory that is already open, and
 * no link is followed.
 */
#ifndef OVPROF_DAEMON_JIT_PROCESS_H
#define OVPROF_DAEMON_JIT_PROCESS_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/hash_table.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "daemon/jit/settings.h"

/* Open directories, which processes share. They stay reachable after a process has exited. */
struct jit_directories {
	pthread_mutex_t mutex;
	HASH_TABLE(struct {
		struct {
			uint64_t device, inode;
		} key;
		int fd;
	}) open;
};

/* Returns a descriptor that @directories owns, or -1. Takes @fd, which may be -1. */
int jit_directories_add(struct jit_directories *directories, int fd);
void jit_directories_deinit(struct jit_directories *directories);

struct jit_process {
	const struct jit_runtime *runtime;
	int32_t pid, inner_pid; /* the second is its pid in its own namespace */
	struct owner owner;
	/* Unix times. A file that was last written outside them is another program's. */
	int64_t started;
	_Atomic int64_t replaced;
	int proc;		      /* /proc/PID, or -1 */
	int tmp;		      /* borrowed, or -1 */
	VEC(int) working_directories; /* borrowed */
	char *own_words;	      /* its arguments and environment, less our settings */
	bool has_settings;
	bool was_asked, had_map;	 /* the second: before it was first asked */
	bool was_signalled, has_trigger; /* see hotspot.c */
};

/* Reads what /proc says. Whatever cannot be read, as after an exit, keeps its value. */
void jit_process_inspect(struct jit_process *process, const jit_settings *settings,
			 struct jit_directories *directories);
void jit_process_deinit(struct jit_process *process);
/* @path is relative to the directory @at. */
void jit_process_add_working_directory(struct jit_process *process,
				       struct jit_directories *directories, int at,
				       const char *path);
bool jit_process_is_running(const struct jit_process *process);
/* Opens @path with O_PATH, as the process would resolve it. Returns -1 if it cannot. */
int jit_process_open(const struct jit_process *process, const char *path, int flags);
/* Whether its perf-PID.map exists. */
bool jit_process_has_map(const struct jit_process *process);
/* Calls the runtime's ask(), if it is safe for the process to write its map. */
struct error *jit_process_ask(struct jit_process *process);
/* Removes the files that it wrote only because of --jit. */
void jit_process_remove_files(struct jit_process *process);

#endif
