/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies of side-band records, which any number of threads can then read as a stream, each at its
 * own pace.
 */
#ifndef OVPROF_DAEMON_STREAM_RECORD_LOG_H
#define OVPROF_DAEMON_STREAM_RECORD_LOG_H

#include "base/arena.h"
#include "daemon/stream/stream.h"

/* A zeroed one is empty. */
struct record_log {
	VEC(struct record) records;
	size_t nr_immediate; /* this many at the start precede all samples, whatever their times */
	struct arena copies;
};

/* It is empty afterwards, and can be used again. */
void record_log_deinit(struct record_log *log);
/* For the records of tasks, mappings, kernel code, cgroups, domains, losses and rescans. */
void record_log_add(struct record_log *log, const struct record *record);

/* Each drain reads the log from its start. */
struct log_reader {
	struct stream stream;
	const struct record_log *log;
	size_t next;
};

void log_reader_init(struct log_reader *reader, const struct record_log *log);

#endif
