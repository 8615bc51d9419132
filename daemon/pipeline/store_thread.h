/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The store thread. Waiting for the disk can take longer than a ring takes to fill, so the sampling
 * thread only hands over batches, and this thread names their frames and commits them.
 */
#ifndef OVPROF_DAEMON_PIPELINE_STORE_THREAD_H
#define OVPROF_DAEMON_PIPELINE_STORE_THREAD_H

#include "daemon/pipeline/batch.h"
#include "store/write/writer.h"

struct store_thread;

/* What the thread publishes for the others. */
struct store_progress {
	_Atomic uint64_t stored;	/* samples, and those that a stored loss counts */
	_Atomic int64_t complete_until; /* all samples before this Unix time are in the file */
	atomic_bool failed;		/* all further batches are dropped */
	atomic_bool wants_seal;
};

/* The thread has @store to itself until store_thread_stop(). */
struct error *store_thread_start(struct store_writer *store, struct loader *loader,
				 unsigned int nr_lanes, struct store_progress *progress,
				 struct store_thread **ret);
/* Waits until all batches are stored. @thread may be NULL. */
struct error *store_thread_stop(struct store_thread *thread);

/*
 * Takes a chain of batches, whose last gives the commit's time and may seal the segment. Waits if
 * the thread is too far behind.
 */
void store_thread_submit(struct store_thread *thread, struct batch *batch);

#endif
