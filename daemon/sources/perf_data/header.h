/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a perf.data file says of itself: its events, its machine and the build ids of its images. */
#ifndef OVPROF_DAEMON_SOURCES_PERF_DATA_HEADER_H
#define OVPROF_DAEMON_SOURCES_PERF_DATA_HEADER_H

#include "base/error.h"
#include "daemon/sources/perf/decoder.h"

struct perf_build_id {
	uint32_t key; /* the path, in `strings` */
	struct build_id id;
};

/* What the file says of an event beyond its attr. Any of it may be missing. */
struct perf_event_label {
	const char *name, *unit;
	double scale;
};

/* A zeroed one is empty. */
struct perf_header {
	struct perf_decoder decoder;
	VEC(struct perf_event_label) labels; /* by layout */
	HASH_TABLE(struct {
		uint32_t key; /* its type */
		const char *name;
	})
	pmus;
	bool has_thread_files, defers_chains;
	const char *host, *release, *arch, *command;
	HASH_TABLE(struct perf_build_id) build_ids;
	int64_t last_time, wall_offset; /* or 0 */
	struct tsc_clock tsc;		/* for perf's default clock */
	struct string_pool strings;
};

void perf_header_deinit(struct perf_header *header);
/* Loads the header of the seekable form. *@size_ret is 0 if perf did not finish the file. */
struct error *perf_header_load(struct perf_header *header, int fd, uint64_t *data_ret,
			       uint64_t *size_ret, bool *whole_ret);
/* In a pipe, the same things come as records. Others are ignored. */
struct error *perf_header_add_record(struct perf_header *header, uint32_t type,
				     struct cursor record);
/* Configures the decoder for the machine that the header describes. */
void perf_header_finish(struct perf_header *header);
/* Empty if it is not known. */
struct build_id perf_header_build_id(struct perf_header *header, const char *path);

#endif
