/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One CPU's ring of kvm_exit and kvm_entry records, as a stream of paired exits.
 *
 * The kernel reports dropped records only when the ring has room again. By then a vCPU may have
 * moved to another CPU, and its entry there would be paired with the wrong exit. So this stream
 * warns the pairs of a gap as soon as it has read the last record before the gap.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_EXIT_STREAM_H
#define OVPROF_DAEMON_SOURCES_PERF_EXIT_STREAM_H

#include "daemon/sources/perf/exit_format.h"
#include "daemon/sources/perf/exit_pairs.h"
#include "daemon/sources/perf/ring.h"

/* The events of the ring's decoder, which are also the positions of its layouts. */
enum exit_tracepoint {
	TRACEPOINT_EXIT,
	TRACEPOINT_ENTRY,
	TRACEPOINT_COUNT,
};

struct exit_stream {
	struct stream stream;
	struct perf_ring *ring;
	struct exit_format *format;
	struct exit_pairs *pairs;
	struct sink decoded; /* takes the ring's records */
	struct sink *sink;   /* where the pairs go */
};

/* It owns none of these, and the streams of all CPUs share @format and @pairs. */
void exit_stream_init(struct exit_stream *s, struct perf_ring *ring, struct exit_format *format,
		      struct exit_pairs *pairs);

#endif
