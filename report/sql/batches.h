/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives access to a recording's samples in any order, within bounded memory. A batch is some
 * consecutive chunks of one segment. It is decoded when it is first needed, and kept for as long as
 * there is room, because a join asks for the same samples again and again.
 */
#ifndef OVPROF_REPORT_SQL_BATCHES_H
#define OVPROF_REPORT_SQL_BATCHES_H

#include <sys/queue.h>

#include "report/query/code_table.h"
#include "report/query/sample_list.h"

struct numbered_chunk {
	struct chunk_entry entry;
	uint64_t first_id; /* the recording's samples are numbered from 1, in the order of the file
			    */
	size_t batch_start, batch_end; /* the positions of the first and last chunks of its batch */
};

struct batch {
	struct batch_key {
		uint64_t by;
		uint32_t start;
		uint32_t by_stack;
	} key;
	struct sample_list list;
	unsigned int users;
	TAILQ_ENTRY(batch) link;
};

struct batches {
	struct profile *profile;
	VEC(struct numbered_chunk) chunks;
	HASH_TABLE(struct kept_batch {
		struct batch_key key;
		struct batch *batch;
	})
	kept;
	TAILQ_HEAD(, batch) by_use; /* the least recently used first */
	size_t kept_bytes;
	/* All batches share these, so a stack is named only once. */
	struct result result;
	struct code_table code;
};

/* Call batches_deinit() even after a failure. */
struct error *batches_init(struct batches *batches, struct profile *profile);
void batches_deinit(struct batches *batches);

/*
 * Gets the samples of a batch that pass the profile's filter, with the fields and the stacks that
 * @key asks for. They are valid until batch_release().
 */
struct error *batch_acquire(struct batches *batches, struct batch_key key, struct batch **ret);

/* @batch may be NULL. */
static inline void batch_release(struct batch *batch)
{
	if (batch)
		batch->users--;
}

#endif
