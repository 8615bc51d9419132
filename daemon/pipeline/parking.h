/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Samples that wait for the loader, as when a stack passes through a file whose unwind table is
 * still being read. A parked sample is a copy of its record, with its site pinned.
 *
 * The wait is bounded. When a job stalls, or parked samples take too much memory, the job is given
 * up on. Its samples are then stored as they are, truncated or unnamed with the reason "slow-file".
 */
#ifndef OVPROF_DAEMON_PIPELINE_PARKING_H
#define OVPROF_DAEMON_PIPELINE_PARKING_H

#include "daemon/guests/domains.h"
#include "daemon/pipeline/segment_builder.h"
#include "daemon/pipeline/wall_clock/kept_stack.h"

struct parked_sample {
	struct sample_record sample;
	struct attribution attribution;
	struct context_facts facts;
	size_t size;
	unsigned int retries;
	struct kept_stack *kept; /* if set, the stack goes to this and is not stored; owned */
	uint64_t data[];	 /* what the pointers above refer to */
};

typedef VEC(struct parked_sample *) parked_samples;

/* A zeroed one is empty. */
struct parking {
	HASH_TABLE(struct {
		struct job *key;
		parked_samples samples;
		int64_t earliest; /* of their times */
	}) by_job;
	size_t size;
};

void parking_deinit(struct parking *parking);

struct parked_sample *parked_sample_create(const struct sample_record *sample,
					   const struct attribution *attribution,
					   const struct context_facts *facts);
void parked_sample_destroy(struct parked_sample *parked);

/* Takes @parked. */
void parking_add(struct parking *parking, struct job *job, struct parked_sample *parked);
/* Whether parking_release() should be called before any more are added. */
bool parking_is_full(const struct parking *parking);
/* Moves the samples that need wait no longer to @ret. */
void parking_release(struct parking *parking, struct loader *loader, parked_samples *ret);
/* The time of the oldest sample, or INT64_MAX. */
int64_t parking_earliest(const struct parking *parking);

#endif
