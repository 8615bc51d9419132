/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What --jit knows about one runtime: how to make it describe its code, and which files it then
 * writes. To add a runtime, write its file and list it in jit.c.
 */
#ifndef OVPROF_DAEMON_JIT_RUNTIME_H
#define OVPROF_DAEMON_JIT_RUNTIME_H

#include "daemon/jit/process.h"

/* A list of strings that ends with NULL. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct jit_file {
	/* Its name is a glob, with the process's id between these two parts. */
	const char *prefix, *suffix;
	enum {
		IN_TMP,
		IN_WORKING_DIRECTORY,
	} place;
	/* If the user's arguments or environment have one of these, the file is the user's. */
	const char *const *requested_by;
};

struct jit_runtime {
	const char *name;
	/* A process runs it if it maps a file, or names a thread, that matches one of the globs. */
	const char *const *signs;
	bool only_without_capture;    /* the capture program reads its frames at less cost */
	bool describes_forks;	      /* a forked child writes files of its own */
	const struct jit_file *files; /* ends with a zeroed one */
	/* Appends its settings, except those that the user has decided. */
	void (*configure)(jit_settings *settings);

	/* The rest are NULL unless a running process can be asked. They block for a limited time.
	 */

	/* Makes the process write its perf-PID.map. An errnum of EAGAIN means: not ready yet. */
	struct error *(*ask)(struct jit_process *process);
	/* After ask() has worked: fails if its generated code keeps no frame pointers. */
	struct error *(*check_stacks)(struct jit_process *process);
	/* Removes whatever else ask() has left. */
	void (*tidy)(struct jit_process *process);
};

extern const struct jit_runtime java_runtime, node_runtime, dotnet_runtime, python_runtime;

#endif
