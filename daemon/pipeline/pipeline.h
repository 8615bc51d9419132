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

struct pipeline;

struct pipeline_options {
	const struct origin *origin;
	struct finder *finder; /* the pipeline takes its contents */
	struct notes *notes;   /* new lines in it are saved in the recording */
	bool read_guest_memory;
	bool outlast_store; /* if the store fails, go on and count the samples that are lost */
	bool read_arguments;
	size_t saved_notes; /* how many lines of `notes` an earlier run has saved */
};

struct pipeline_stats {
	uint64_t samples, dropped, throttled, map_losses;
	int64_t frozen_time;
	uint64_t truncated; /* samples whose stack is */
	uint64_t stored;    /* of the first two, how many the file has or counts */
	int64_t stored_until;
	bool saw_generated_code; /* or other code that no record announces */
	bool cannot_store;	 /* pipeline_finish() gives the reason */
};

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

#endif
