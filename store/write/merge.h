/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies recordings into a new one, run by run. A recording that was made inside a guest goes under
 * that guest's domain.
 */
#ifndef OVPROF_STORE_WRITE_MERGE_H
#define OVPROF_STORE_WRITE_MERGE_H

#include "store/scan.h"
#include "store/write/writer.h"

struct merge_input {
	struct recording *recording;
	struct domain_info as; /* if this has a name, it replaces the input's host domain */
	bool is_guest;	       /* its samples replace the other inputs' samples of this guest */
	int64_t shift;	       /* added to its times */
	uint64_t replaced;     /* set by the merge: how many of its samples were replaced */

	/* If these are set, only some samples and runs are copied, and nothing of the others. */
	bool (*selects)(const struct segment *segment, const struct sample *sample, void *data);
	void *data;
	const bool *selected_runs; /* by position */
};

/* Whether the two recordings have samples in common. */
bool recordings_share_a_run(const struct recording *a, const struct recording *b);

/* Commits after each step, so the output is valid if the merge is killed. */
struct error *merge_recordings(struct merge_input *inputs, size_t count,
			       struct store_writer *store);

#endif
