/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the BPF programs share: how they write to a ring, and how their loader reads the
 * kernel's memory.
 */
#ifndef OVPROF_DAEMON_CAPTURE_COMMON_BPF_H
#define OVPROF_DAEMON_CAPTURE_COMMON_BPF_H

#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_helpers.h>

#include "daemon/capture/settings.h"

static inline const void *as_pointer(uint64_t address)
{
	return (const void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* The verifier has to see the bound on a size at the call itself. */
#define bound(size, limit)                         \
	({                                         \
		uint64_t size_ = (size);           \
		asm volatile("" : "+r"(size_));    \
		size_ > (limit) ? (limit) : size_; \
	})

/*
 * After a ring was full, large stacks are truncated for this long, so that no more samples are
 * lost.
 */
#define BACKOFF_NS 100000000
#define BACKOFF_STACK_SIZE 65536

#define KEEP_SAMPLE 1
#define DROP_SAMPLE 0

char LICENSE[] SEC("license") = "GPL";

#define ONE_VALUE(map_type, value_type)                 \
	struct {                                        \
		__uint(type, map_type);                 \
		__uint(max_entries, 1);                 \
		__uint(key_size, sizeof(uint32_t));     \
		__uint(value_size, sizeof(value_type)); \
	}

ONE_VALUE(BPF_MAP_TYPE_ARRAY, struct peeked) peeked SEC(".maps");

/* For each CPU, an event that writes to the ring of its samples. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

OVPROF_INLINE void *value_of(void *map)
{
	uint32_t key = 0;

	return bpf_map_lookup_elem(map, &key);
}

/* 0 if it cannot be read. */
OVPROF_INLINE uint64_t kernel_word(uint64_t address)
{
	uint64_t word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), as_pointer(address));
	return word;
}

/*
 * The loader runs this directly, and never attaches it. The arguments are an address, or 0 for the
 * current task, an offset from that, and a size.
 */
SEC("raw_tp") int ovprof_peek(const uint64_t *arguments)
{
	struct peeked *result = value_of(&peeked);

	if (!result)
		return -1;
	result->address = (arguments[0] ?: bpf_get_current_task()) + arguments[1];
	return (int)bpf_probe_read_kernel(result->words, bound(arguments[2], sizeof(result->words)),
					  as_pointer(result->address));
}

struct output {
	long status; /* of the last piece */
	uint64_t backoff_end;
	struct ovprof_piece_buffer buffer;
};

/* Returns the limits for this sample. */
OVPROF_INLINE struct ovprof_stack_limits output_begin(struct output *o,
						      struct ovprof_stack_limits limits)
{
	o->status = 0;
	if (o->backoff_end && bpf_ktime_get_ns() > o->backoff_end)
		o->backoff_end = 0;
	if (o->backoff_end && limits.size > BACKOFF_STACK_SIZE)
		return (struct ovprof_stack_limits){ BACKOFF_STACK_SIZE, BACKOFF_STACK_SIZE };
	return limits;
}

/* Returns whether the copy is over. */
OVPROF_INLINE long output_step(void *context, struct output *o, enum ovprof_copy_step step)
{
	if (step == OVPROF_COPY_PIECE)
		o->status = bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, &o->buffer,
						  bound(o->buffer.piece.size, sizeof(o->buffer)));
	return step == OVPROF_COPY_DONE || o->status;
}

/* The ring counts a piece that did not fit as a lost record, and that stands for the sample. */
OVPROF_INLINE int output_end(struct output *o)
{
	if (o->status != -ENOSPC)
		return KEEP_SAMPLE;
	o->backoff_end = bpf_ktime_get_ns() + BACKOFF_NS;
	return DROP_SAMPLE;
}

#endif
