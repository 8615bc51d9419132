/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The arguments of a live process. No record carries them, and reading /proc/PID/cmdline can block,
 * so a loader job reads them as soon as the process is announced.
 *
 * By then the pid may belong to another program. So the text is used only once all records up to
 * the end of the read have been processed, and only if none of them ended the program. A process
 * that exits before it can be read has no known arguments.
 */
#ifndef OVPROF_DAEMON_MACHINE_ARGUMENTS_H
#define OVPROF_DAEMON_MACHINE_ARGUMENTS_H

#include "daemon/images/loader.h"

/* A forked child shares its parent's until it execs. */
struct arguments {
	struct job job;
	uint32_t generation; /* of the process that they are read from */
	int64_t valid_from;  /* they are not known to have held before this time */
	int64_t program_ended;

	/* The job's input and result. */
	int32_t pid;
	bool in_exec; /* the kernel may not have set them up yet */
	char *text;
};

struct arguments *arguments_read(struct loader *loader, int32_t pid, uint32_t generation,
				 bool in_exec, int64_t valid_from);

/* Turns the contents of a cmdline file into text for a shell, which the caller frees. */
char *arguments_quote(const char *raw, size_t len);

/* All of these accept NULL. */

static inline struct arguments *arguments_get(struct arguments *arguments)
{
	if (arguments)
		job_get(&arguments->job);
	return arguments;
}

static inline void arguments_put(struct arguments *arguments)
{
	if (arguments)
		job_put(&arguments->job);
}

/* Says that from @time on, the pid of the process @generation may show another program. */
static inline void arguments_end(struct arguments *arguments, uint32_t generation, int64_t time)
{
	if (arguments && arguments->generation == generation)
		arguments->program_ended = MIN(arguments->program_ended, time);
}

/* The job that a sample should wait for, or NULL. */
static inline struct job *arguments_awaited(struct arguments *arguments)
{
	return arguments && job_is_awaited(&arguments->job) ? &arguments->job : NULL;
}

/* The command line at @time, quoted for a shell, or NULL if it is not known. */
static inline const char *arguments_text(const struct arguments *arguments, int64_t time)
{
	return arguments && arguments->job.finished && time >= arguments->valid_from ?
		       arguments->text :
		       NULL;
}

#endif
