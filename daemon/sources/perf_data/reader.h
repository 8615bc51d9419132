/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a perf.data file, directory or pipe, compressed or not, and emits its records in order of
 * time.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_DATA_READER_H
#define OVPROF_DAEMON_SOURCES_PERF_DATA_READER_H

#include "daemon/sources/perf_data/header.h"
#include "daemon/sources/perf_data/waits.h"

struct perf_data;

/* Reads as far as the first sample, by when the header is known. "-" is standard input. */
struct error *perf_data_open(const char *path, struct perf_data **ret);
void perf_data_close(struct perf_data *data);
DEFINE_CLEANUP(struct perf_data, perf_data_close)

const struct perf_waits *perf_data_waits(const struct perf_data *data);
const struct perf_header *perf_data_header(const struct perf_data *data);
/* When the file was last written, as Unix time. */
int64_t perf_data_written_at(const struct perf_data *data);
/* The times of the first and last records so far. */
int64_t perf_data_first_time(const struct perf_data *data);
int64_t perf_data_last_time(const struct perf_data *data);

/* Emits some more. Returns false once there is no more. */
bool perf_data_step(struct perf_data *data, struct sink *sink);
/* What was wrong with the input, if anything. All that could be read has been emitted. */
const char *perf_data_damage(const struct perf_data *data);

/* Appends a list of what the input has and a recording has no place for. */
void perf_data_left_out(const struct perf_data *data, buffer *ret);

#endif
