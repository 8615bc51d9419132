/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The writer thread. Reading symbols and waiting for the disk take longer than a ring takes to
 * fill, so the sampling thread only hands over batches, and this thread names and stores them.
 */
#ifndef OVPROF_DAEMON_PIPELINE_STORE_THREAD_H
#define OVPROF_DAEMON_PIPELINE_STORE_THREAD_H

#include "daemon/pipeline/precise_leaf.h"

/* Whom a context of the batch belongs to. The strings are in the batch's dictionary. */
struct context_owner {
	struct domain_info domain;
	int32_t pid;
	uint32_t generation;
	const char *name;
};

/* One commit. Its times are Unix times. */
struct batch {
	int64_t time;
	VEC(struct place) places;	  /* the new frames, before they are named */
	VEC(struct context_owner) owners; /* one for each new context */
	VEC(struct precise_leaf) precise_leaves;
	struct dictionary added;
	struct samples samples;
	VEC(struct loss) losses;
	VEC(struct count) counts;
	string_list notes;
	bool seals;		      /* the segment ends with it */
	VEC(struct image *) released; /* references to drop once it is stored */
};

void batch_destroy(struct batch *batch);

struct writer;

/* What the thread tells the others. */
struct writer_progress {
	_Atomic uint64_t stored; /* samples, and those that a stored loss counts */
	_Atomic int64_t time;	 /* of the last batch that is in the file */
	atomic_bool failed;	 /* all further batches are dropped */
	atomic_bool wants_seal;
};

/* The thread has the store to itself until writer_stop(). */
struct error *writer_start(const struct namer *namer, struct writer_progress *progress,
			   struct writer **ret);
/* Waits for all that was handed over. */
struct error *writer_stop(struct writer *writer);

/* Takes @batch. Waits if the thread is too far behind. */
void writer_submit(struct writer *writer, struct batch *batch);
/* Asks for the symbols of @image to be read now. */
void writer_preload(struct writer *writer, struct image *image);

#endif
