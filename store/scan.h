/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Visits a recording's samples one by one or, if the caller can use them, through the stored
 * totals.
 */
#ifndef OVPROF_STORE_SCAN_H
#define OVPROF_STORE_SCAN_H

#include "store/recording.h"

/* A row of totals. */
struct total {
	uint32_t event, domain, function;
	enum mode mode;
	const char *process;
	uint64_t samples, weight;
	bool in_last_context; /* it has the same domain, mode and process as the previous row */
};

/* A segment, as far as it has been read. A context's `process` is a position in `processes`. */
struct segment {
	const struct recorded_segment *recorded;
	int64_t chunk_start;	 /* the first_time of the chunk that is being visited */
	uint64_t samples_before; /* in its chunks before that one */
	HASH_TABLE(struct recorded_process) processes;
	struct dictionary dictionary;
};

/* Some chunks of one of the recording's segments, by their ids. */
struct chunk_range {
	int64_t segment, first, last;
};

struct scan {
	/* Chunks wholly outside [from, to) are skipped. */
	int64_t from, to;
	/* If this is set, it is called in place of `chunk` for the chunks that the totals cover. */
	void (*total)(struct scan *scan, const struct total *total);
	/* The ids of frames, stacks and contexts restart in each segment. */
	void (*begin_segment)(struct scan *scan);
	void (*chunk)(struct scan *scan, const struct segment *segment,
		      const struct samples *samples);
	/* If this is set, other runs are skipped. */
	const struct recorded_run *run;
	/* If this is set, other chunks are skipped. It cannot be combined with `total` or `run`. */
	const struct chunk_range *chunks;
};

/* Fails if the chunks and the totals of a segment that it reads do not add up to the same. */
struct error *recording_scan(struct recording *recording, struct scan *scan);

struct chunk_entry {
	int64_t segment, id;
	int64_t first_time, last_time;
	uint64_t samples,
		samples_before; /* the second counts those of the segment's earlier chunks */
};

typedef VEC(struct chunk_entry) chunk_list;

/* Lists the chunks in the order of a scan, without reading them. */
struct error *recording_list_chunks(struct recording *recording, chunk_list *ret);

#endif
