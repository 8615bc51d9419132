/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From records to a recording. The pipeline runs on the sampling thread. It applies records to the
 * machines, builds each sample's stack, and passes a batch to the store thread every second.
 */
#ifndef OVPROF_DAEMON_PIPELINE_PIPELINE_H
#define OVPROF_DAEMON_PIPELINE_PIPELINE_H

#include "daemon/stream/record.h"
#include "store/write/writer.h"
#include "symbols/elf/finder.h"

#define COMMIT_INTERVAL NS_PER_S

struct batch;
struct pipeline;

struct pipeline_options {
	const struct origin *origin;
	struct finder *finder; /* the pipeline takes its contents */
	struct notes *notes;   /* new lines in it are saved in the recording */
	bool read_guest_memory;
	bool outlast_store; /* if the store fails, go on and count the samples that are lost */
	bool read_arguments;
	size_t saved_notes; /* how many lines of `notes` an earlier run has saved */
	struct pipeline_lane {
		unsigned int index, count;
		struct pipeline *first; /* for the others, which need no `finder` */
	} lane;				/* or zeros */
};

struct pipeline_stats {
	uint64_t samples, dropped, throttled, map_losses;
	int64_t frozen_time;
	uint64_t truncated; /* samples with a truncated stack */
	uint64_t stored;    /* of `samples` and `dropped`, how many the file has or counts */
	int64_t stored_until;
	bool saw_generated_code; /* or other code that no record announces */
	bool cannot_store;	 /* pipeline_finish() gives the reason */
};

/* Adds the counts of @more to @sum, except `stored`, `stored_until` and `cannot_store`. */
void pipeline_stats_add(struct pipeline_stats *sum, const struct pipeline_stats *more);

struct error *pipeline_create(const struct pipeline_options *options, struct pipeline **ret);
void pipeline_destroy(struct pipeline *p);
DEFINE_CLEANUP(struct pipeline, pipeline_destroy)

/* Takes all records but samples from the start, and samples after pipeline_start(). */
struct sink *pipeline_sink(struct pipeline *p);
/*
 * Waits until the files of the records so far are open, so that sampling starts on a quiet machine.
 */
void pipeline_prepare(struct pipeline *p);
/* @store is the pipeline's until pipeline_finish(). Times are on the source's clock. */
struct error *pipeline_start(struct pipeline *p, struct store_writer *store, int64_t time);
/* Says that every record up to @time has come, so that a quiet second is committed too. */
void pipeline_advance(struct pipeline *p, int64_t time);

/* They are stored with the next commit. */
void pipeline_set_cpu_times(struct pipeline *p, struct cpu_times times);

/* When this descriptor is readable, call pipeline_take_loaded(). */
int pipeline_fd(const struct pipeline *p);
/* Takes in what the loader has read, and stores the samples that waited for it. */
void pipeline_take_loaded(struct pipeline *p);

/*
 * Whether it needs frequent drains, as when a JIT or the kernel has lately been changing its code.
 */
bool pipeline_is_hurried(const struct pipeline *p, int64_t time);
/* Whether it is pointless to go on. pipeline_finish() gives the reason. */
bool pipeline_failed(const struct pipeline *p);
struct error *pipeline_finish(struct pipeline *p, int64_t time);
const struct pipeline_stats *pipeline_stats(struct pipeline *p);

/*
 * The rest are for lanes.c. The first of several lanes has the store thread, the
 * loader's threads and the notes. A lane keeps its batches until it is asked for them.
 */
bool pipeline_wants_seal(struct pipeline *p);
/* Takes over what @other has learned of guests. Call pipeline_advance() before any more samples. */
void pipeline_catch_up(struct pipeline *p, const struct pipeline *other);
/* Returns a chain with all that has not been returned yet. All lanes must seal together. */
struct batch *pipeline_cut(struct pipeline *p, int64_t time, bool seal);
void pipeline_submit(struct pipeline *first, struct batch *chain);
/* The part of pipeline_finish() that waits for the last stacks and names. */
void pipeline_settle(struct pipeline *p, int64_t time);
/* The part after the last commit. */
struct error *pipeline_stop(struct pipeline *p);

#endif
