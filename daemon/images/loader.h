/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The loader runs jobs that may block, such as opening a profiled user's file or reading its
 * symbols, so that the sampling thread never does.
 *
 * Jobs run on a pool of threads. Each job belongs to a queue, chosen by its type and by the device
 * that it reads, and only a few jobs of one queue run at once. So a file system that hangs holds up
 * only the jobs that need it.
 *
 * A job is stalled when its thread has used no CPU for two seconds. Nothing waits for a stalled
 * job, but its result is still used if it comes later.
 */
#ifndef OVPROF_DAEMON_IMAGES_LOADER_H
#define OVPROF_DAEMON_IMAGES_LOADER_H

#include <stdatomic.h>

#include "symbols/elf/finder.h"

struct loader;
struct job;

struct job_type {
	/* Runs on a loader thread. It may use only the job and the finder. */
	void (*run)(struct job *job, const struct finder *finder);
	/* If set, runs afterwards on the sampling thread, to take the result. */
	void (*finish)(struct job *job);
	/* Frees the job, on whichever thread drops the last reference. */
	void (*destroy)(struct job *job);
	bool urgent; /* it is short, and races with an exit or holds samples back */
};

/* A member of the struct that holds a job's input and result. */
struct job {
	const struct job_type *type;
	atomic_uint references;
	uint64_t device;
	/*
	 * If run() sets this, finish() waits until all records up to this time have been processed.
	 */
	int64_t after_records;
	bool records_missed; /* the recording ended before that */

	/* These two are the sampling thread's. */
	bool finished;
	bool given_up; /* samples no longer wait for it */

	/* These two are under the loader's lock. */
	struct loader *submitter;
	bool has_run;
};

/* The initializer of a job with one reference. */
#define JOB_INIT(job_type, on_device)                                      \
	{                                                                  \
		.type = (job_type), .references = 1, .device = (on_device) \
	}

static inline struct job *job_get(struct job *job)
{
	if (job)
		atomic_fetch_add(&job->references, 1);
	return job;
}

void job_put(struct job *job);

/*
 * Whether a sample that needs the result of @job, which may be NULL, should be parked until then.
 */
static inline bool job_is_awaited(const struct job *job)
{
	return job && !job->finished && !job->given_up;
}

/*
 * Takes the contents of @finder. A @patient loader is for input that can wait, such as a file: its
 * jobs never stall, and those with a finish() are run and finished within loader_submit().
 */
struct error *loader_create(struct finder *finder, bool patient, struct loader **ret);
/*
 * A loader for another sampling thread. It has the threads and the finder of @first, and finishes
 * only its own jobs. Destroy it before @first, which keeps it valid for loader_close().
 */
struct error *loader_share(struct loader *first, struct loader **ret);
/* Finishes all jobs but the stalled ones, which are left to their threads. */
void loader_destroy(struct loader *loader);

const struct finder *loader_finder(const struct loader *loader);
bool loader_is_patient(const struct loader *loader);

/* Any thread may submit a job that has no finish(). The loader takes a reference of its own. */
void loader_submit(struct loader *loader, struct job *job);
/* Runs and finishes @job on the calling thread. */
void loader_run_now(struct loader *loader, struct job *job);
/* Closes @fd, unless it is negative. On FUSE and NFS even that can block. */
void loader_close(struct loader *loader, int fd);

/* A descriptor that is readable when loader_collect() has work. */
int loader_fd(const struct loader *loader);
/*
 * Finishes the jobs that have run, given that all records up to @time have been processed. If no
 * more records will come, pass @last. Returns whether it finished any.
 */
bool loader_collect(struct loader *loader, int64_t time, bool last);
/* Whether a job has run, and waits only for more records. */
bool loader_wants_records(struct loader *loader);

enum job_progress {
	JOB_RUNNING, /* or queued */
	JOB_STALLED,
	JOB_HAS_RUN, /* its result may be read */
};

/* For any thread: waits at most @timeout for @job to run. */
enum job_progress loader_wait(struct loader *loader, const struct job *job, int64_t timeout);
/* Waits until every job has run or stalled. */
void loader_wait_for_all(struct loader *loader);

#endif
