/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From the bytes of perf_event's records, whether in a live ring or in a perf.data file, to ours.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_DECODER_H
#define OVPROF_DAEMON_SOURCES_PERF_DECODER_H

#include <linux/perf_event.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "daemon/stream/record.h"

/* Which fields one event's records have. */
struct perf_layout {
	struct perf_event_attr attr;
	int32_t event; /* or UNKNOWN, for one that only tracks processes */
	enum wall_clock_part part;
	bool can_skid; /* its interrupt can arrive in a mode that it excludes */
};

struct perf_counter_state {
	struct {
		uint64_t id;
		int64_t tid;
	} key;
	uint64_t value;
};

/* A user call chain that the kernel took on the way back to user mode, after its samples. */
struct perf_deferred_chain {
	struct perf_deferred_key {
		uint64_t cookie;
		int64_t tid;
	} key;
	buffer addresses;
};

/* What BPF has last written of a thread. The sample or the switch that it is for comes next. */
struct perf_sched {
	int32_t tid;
	struct sched_facts facts;
	size_t chain_size;
	uint64_t chain[SCHED_MAX_FRAMES];
};

/* A zeroed one knows no events. */
struct perf_decoder {
	VEC(struct perf_layout) layouts;
	HASH_TABLE(struct {
		uint64_t key;
		uint32_t layout;
	})
	ids;
	bool wants_build_ids;
	unsigned int max_chain;	   /* the kernel's limit on frames, or 0 */
	const struct arch *arch;   /* or NULL */
	bool precise_is_ibs;	   /* AMD's precise samples have the registers of the interrupt */
	bool chains_are_for_state; /* no stacks were asked for */
	bool losses_are_maps;	   /* the rings hold no samples */
	struct perf_decoder *of_samples; /* then, the decoder to notify when a thread exits */

	HASH_TABLE(struct perf_counter_state) counters;
	HASH_TABLE(struct perf_deferred_chain) deferred;
	VEC(uint64_t) branch_chain; /* of the sample in hand */
	struct cursor raw;	    /* likewise, if its event has PERF_SAMPLE_RAW */
	HASH_TABLE(struct {
		struct {
			int32_t event;
			int32_t cpu;
		} key;
		int64_t since;
	})
	throttled;
	struct stack_pieces
		*pieces; /* if set, user stacks come from here and not with the samples */
	struct stack_pieces *guest_pieces; /* or NULL */
	struct perf_sched *sched;	   /* or NULL */
	struct sample_record sample; /* kept, as zeroing it costs more than decoding a plain one */
	HASH_TABLE(struct {
		int32_t key; /* the ring's CPU */
		uint64_t in_records, emitted;
	}) drops;
	uint64_t malformed;
};

void perf_decoder_deinit(struct perf_decoder *d);
/* Returns the number to give perf_decoder_add_id(). */
uint32_t perf_decoder_add_layout(struct perf_decoder *d, const struct perf_event_attr *attr,
				 int32_t event);
void perf_decoder_add_id(struct perf_decoder *d, uint32_t layout, uint64_t id);

/* Adds the layouts and ids that @from has gained since the last call, and takes its settings. */
void perf_decoder_copy_events(struct perf_decoder *d, const struct perf_decoder *from);

/* @record includes its header. Returns 0 for one with no time. */
int64_t perf_record_time(const struct perf_decoder *d, struct cursor record);
/* @cpu is the ring's, or UNKNOWN. */
void perf_decode(struct perf_decoder *d, struct cursor record, int64_t time, int32_t cpu,
		 struct sink *sink);

/*
 * Emits the samples that @cpu's ring has dropped and that have not been emitted yet, given that
 * there are at least @total in all. The LOST record that reports them later will not count them
 * again.
 */
void perf_decoder_emit_drops(struct perf_decoder *d, int32_t cpu, uint64_t total, int64_t time,
			     struct sink *sink);

#define PERF_RECORD_DEFERRED_CHAIN 22

/*
 * For a reader that can look ahead: gives the decoder a deferred chain before the samples that
 * refer to it. The chain is forgotten when its record is decoded.
 */
void perf_decoder_add_deferred(struct perf_decoder *d, struct cursor record);
/* Whether @record is a sample that refers to a deferred chain that has not been added. */
bool perf_decoder_awaits(const struct perf_decoder *d, struct cursor record);

#endif
