/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a recording, finished or not, as it was at one moment. Opening it loads the catalogue; a
 * scan then visits the samples. The file may come from anyone: by the time a caller sees a
 * reference it has been checked, and turned from a row id into a position in the tables below.
 */
#ifndef OVPROF_STORE_RECORDING_H
#define OVPROF_STORE_RECORDING_H

#include "store/chunk.h"
#include "store/file.h"

struct recorded_run {
	int64_t key;
	struct run_info info;
	struct run_origin origin;
	uint64_t samples;
	uint32_t repeat; /* its number among the recording's repeated runs, from 1; or 0 */
	/* Its positions in the recording's tables. They are empty for a run in a fleet. */
	VEC(uint32_t) events, segments, losses, counts, notes;
};

struct recorded_event {
	int64_t key;
	uint32_t run;
	struct event_info info;
	double weight_factor; /* above 1 if it was multiplexed; stored weights lack this factor */
};

struct recorded_domain {
	int64_t key;
	struct domain_info info;
};

struct recorded_image {
	int64_t key;
	int64_t domain; /* the guest whose code it is, or UNKNOWN */
	struct image_info info;
};

struct recorded_function {
	int64_t key;
	uint32_t image;
	struct function_info info;
};

struct recorded_process {
	int64_t key;
	uint32_t domain;
	int32_t pid, ppid;
	uint32_t generation;
	const char *name, *command;
};

struct recorded_segment {
	int64_t id, totals_chunk, last_chunk;
	int64_t first_time, last_time;
	uint32_t run;
	uint64_t samples,
		samples_in_totals; /* of all its chunks, and of those up to totals_chunk */
	struct segment_origin origin;
	bool sealed;
	bool totals_checked;
};

/* A time in which a host was not sampled, between two of its runs. */
struct recorded_gap {
	uint32_t run_before, run_after;
	int64_t from, to;
};

struct sql;

struct recording {
	const char *path, *uuid, *writer;
	int version;
	struct recording_file file;
	bool complete;
	bool multiplexed; /* some event has a weight factor above 1 */
	uint64_t samples;
	uint32_t repeats; /* how many of its runs are repeated ones */
	int64_t start_time, end_time;
	int64_t resolution; /* of the times of its samples */

	HASH_TABLE(struct recorded_run) runs;
	HASH_TABLE(struct recorded_event) events;
	HASH_TABLE(struct recorded_domain) domains;
	HASH_TABLE(struct recorded_image) images;
	HASH_TABLE(struct recorded_function) functions;
	VEC(struct recorded_segment) segments;
	VEC(struct {
		uint32_t run;
		struct loss loss;
	}) losses;
	VEC(struct recorded_gap) gaps;
	VEC(struct count) counts;
	VEC(struct {
		uint32_t run;
		const char *text;
	}) notes;

	struct sql *sql;
	int fd; /* -1 if it is not read from a file of its own */
	struct arena strings;
};

/* One with nothing in it. */
struct recording *recording_create(const char *path);
struct error *recording_open(const char *path, struct recording **ret);
/* For the rest of store/: opens a copy, in memory, of the database @from. Messages call it @name.
 */
struct error *recording_open_copy(struct sql *from, const char *name, struct recording **ret);
void recording_close(struct recording *recording);
DEFINE_CLEANUP(struct recording, recording_close)

/* Writes it to @path as it was when opened. An earlier recording there is kept as PATH.old. */
struct error *recording_copy(struct recording *recording, const char *path);

/* The saved code with a function's @id, which is empty if there is none. It points into @memory. */
struct saved_code recording_code(struct recording *recording, uint32_t id, buffer *memory);

/* The segment with this id, or NULL. */
struct recorded_segment *recording_segment(const struct recording *recording, int64_t id);

/* Whether it was made without sampling, as by `ovprof count`. */
bool recording_only_counts(const struct recording *recording);

/* Reports show this in place of a function, for the readings of a chip-wide counter. */
#define WHOLE_CHIP "[whole chip]"

/*
 * Whether the event at this position was only read, from a counter of a whole chip. The sample
 * that has such a reading says nothing about which code caused the events.
 */
bool recording_is_chip_wide(const struct recording *recording, size_t event);

/* The details that its events are about, and that exports therefore show, as a mask of enum detail.
 */
uint32_t recording_details(const struct recording *recording);

/*
 * For the rest of store/: fails the current step, as @what refers to something that is not there.
 */
void recording_damaged(struct recording *recording, const char *what);

/* For the rest of store/: fails the current step, as two counts of a segment's samples differ. */
void recording_sums_differ(struct recording *recording, int64_t segment);

/* A stretch of time in which a run sampled. */
struct sampled_time {
	uint32_t run;
	int64_t from, to;
};

/* For the rest of store/: sets `gaps` from all such stretches, which it sorts. */
void recording_find_gaps(struct recording *recording, struct sampled_time *times, size_t count);

/* The position in @table of the row with @id. If there is none: 0, and the current step fails. */
#define recording_position(recording, table, id)                    \
	({                                                          \
		typeof((table)->items) row_ = hash_find(table, id); \
		if (!row_)                                          \
			recording_damaged(recording, #table);       \
		(uint32_t)(row_ ? row_ - (table)->items : 0);       \
	})

#endif
