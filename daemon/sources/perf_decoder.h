/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From the bytes of perf_event's records, whether in a live ring or in a perf.data file, to ours.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_DECODER_H
#define OVPROF_DAEMON_SOURCES_PERF_DECODER_H

#include <linux/perf_event.h>

#include "base/arena.h"
#include "daemon/record.h"

/* Which fields one event's records have. */
struct perf_layout {
	struct perf_event_attr attr;
	int32_t event; /* or UNKNOWN, for one that only tracks processes */
};

struct perf_counter_state {
	struct {
		uint64_t id;
		int64_t tid;
	} key;
	uint64_t value;
};

/* A zeroed one knows no events. */
struct perf_decoder {
	VEC(struct perf_layout) layouts;
	TABLE(struct {
		uint64_t key;
		uint32_t layout;
	}) ids;
	bool wants_build_ids;
	unsigned int max_chain;		 /* the kernel's limit on frames, or 0 */
	bool losses_are_maps;		 /* the rings hold no samples */
	struct perf_decoder *of_samples; /* then, the one that must hear of threads that exit */

	TABLE(struct perf_counter_state) counters;

	TABLE(struct {
		struct {
			int32_t event;
			int32_t cpu;
		} key;
		int64_t since;
	}) throttled;
	struct sample_record sample; /* kept, as zeroing it costs more than decoding a plain one */
	uint64_t dropped;	     /* as LOST records have told so far */
	uint64_t malformed;
};

void perf_decoder_deinit(struct perf_decoder *d);
/* Returns the number to give perf_decoder_add_id(). */
uint32_t perf_decoder_add_layout(struct perf_decoder *d, const struct perf_event_attr *attr,
				 int32_t event);
void perf_decoder_add_id(struct perf_decoder *d, uint32_t layout, uint64_t id);

/* @record includes its header. Returns 0 for one with no time. */
int64_t perf_record_time(const struct perf_decoder *d, struct cursor record);
/* @cpu is the ring's, or UNKNOWN. */
void perf_decode(struct perf_decoder *d, struct cursor record, int64_t time, int32_t cpu,
		 struct sink *sink);

#endif
