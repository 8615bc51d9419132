/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * `record --jit`: makes the profiled runtimes describe their code, and removes their files
 * afterwards. daemon/runtimes/ reads those files. Each process of a runtime is followed by a thread
 * of its own, because reading its /proc or asking it for a map can block.
 */
#ifndef OVPROF_DAEMON_JIT_JIT_H
#define OVPROF_DAEMON_JIT_JIT_H

#include "daemon/run/run_loop.h"
#include "daemon/stream/record.h"

struct jit;

struct jit_options {
	struct run_loop *loop;	    /* its command gets the settings */
	const char *const *command; /* which may be empty */
	int64_t wall_offset;	    /* of the source */
	bool has_stacks;
	bool has_capture; /* the capture program is in use */
	struct notes *notes;
};

/* Asks the running processes of the scope for their maps. Even if it fails, destroy *@ret. */
struct error *jit_create(const struct jit_options *options, struct jit **ret);
/* Call this once the command has been told to exit. It removes the files. @jit may be NULL. */
void jit_destroy(struct jit *jit);
/* A sink that finds the runtimes' processes, and passes every record on to @next. */
struct sink *jit_sink(struct jit *jit, struct sink *next);
/* Call this when sampling has stopped. It returns once the last maps have been written. */
void jit_finish(struct jit *jit);

#endif
