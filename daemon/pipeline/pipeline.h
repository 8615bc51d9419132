/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From records to a recording: follows processes and kernel code, turns each sample's addresses
 * into a stack of places, and passes a batch to the writer thread for every second.
 */
#ifndef OVPROF_DAEMON_PIPELINE_PIPELINE_H
#define OVPROF_DAEMON_PIPELINE_PIPELINE_H

#include "daemon/stream/record.h"
#include "store/writer.h"
#include "symbols/elf/finder.h"

struct pipeline;

struct pipeline_stats {
	uint64_t samples, dropped, throttled, map_losses;
	uint64_t stored; /* of the first two, how many the file has or counts */
	int64_t stored_until;
	bool cannot_store; /* pipeline_finish() gives the reason */
};

/* The arguments must outlive it. New lines in @notes are saved in the recording. */
struct error *pipeline_create(const struct origin *origin, const struct finder *finder,
			      struct notes *notes, struct pipeline **ret);
void pipeline_destroy(struct pipeline *p);
DEFINE_CLEANUP(struct pipeline, pipeline_destroy)

/* Takes all but samples from the start, and samples once pipeline_start() has been called. */
struct sink *pipeline_sink(struct pipeline *p);
/* @store is the pipeline's until pipeline_finish(). Times are on the source's clock. */
struct error *pipeline_start(struct pipeline *p, struct store_writer *store, int64_t time);
/* Tells that every record up to @time has come, so that a quiet second is committed too. */
void pipeline_advance(struct pipeline *p, int64_t time);
/* Whether a JIT or the kernel has lately been changing its code. */
bool pipeline_is_hurried(const struct pipeline *p, int64_t time);
/* From now on it does not fail because the store does, and only counts what is lost. */
void pipeline_outlast_store(struct pipeline *p);
/* Whether it is pointless to go on. pipeline_finish() gives the reason. */
bool pipeline_failed(const struct pipeline *p);
struct error *pipeline_finish(struct pipeline *p, int64_t time);
const struct pipeline_stats *pipeline_stats(struct pipeline *p);

#endif
