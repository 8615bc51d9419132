/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The records of one file or pipe that perf wrote, decompressed and in the order in which it wrote
 * them.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_DATA_FILE_H
#define OVPROF_DAEMON_SOURCES_PERF_DATA_FILE_H

#include <stdio.h>
#include <zstd.h>

#include "base/buffer.h"

/* Types of record that perf itself writes. The kernel's come before them. */
enum {
	PERF_FIRST_USER_RECORD = 64,
	PERF_USER_TRACING_DATA = 66,
	PERF_USER_FINISHED_ROUND = 68,
	PERF_USER_AUXTRACE = 71,
	PERF_USER_STAT = 76,
	PERF_USER_COMPRESSED = 81,
	PERF_USER_COMPRESSED2 = 83,
};

/* Zero it, then set the first two members. */
struct perf_file {
	FILE *stream;  /* owned */
	uint64_t left; /* bytes in the data section, or UINT64_MAX to read to the end */
	bool ended;
	const char *damage; /* why it ended early, if it did */

	buffer record;
	ZSTD_DCtx *decompressor;
	ZSTD_inBuffer packed; /* what is left of a compressed record */
	bool has_more_packed;
	buffer inflated;
	size_t inflated_at;
};

void perf_file_deinit(struct perf_file *file);
/* The next record, with its header, which lasts until the next call. Returns false at the end. */
bool perf_file_next(struct perf_file *file, struct cursor *ret);

#endif
