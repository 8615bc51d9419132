/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The open segment, on the sampling thread: gives frames, stacks and contexts their ids, and
 * gathers what is new into the next batch. Sealing it is what bounds the recorder's memory.
 */
#ifndef OVPROF_DAEMON_PIPELINE_SEGMENT_BUILDER_H
#define OVPROF_DAEMON_PIPELINE_SEGMENT_BUILDER_H

#include "daemon/pipeline/flat_stacks.h"
#include "daemon/pipeline/store_thread.h"

/* A place in half the bytes, as the table of frames is too large for any cache. */
struct frame_key {
	uint64_t address, owner;
};

struct known_frame {
	struct frame_key key;
	uint32_t id;
};

struct context_key {
	uint64_t cgroup;
	uint32_t thread_serial, name_version;
	uint32_t mode;
	int32_t vcpu;
	uint32_t guest, boot; /* its serial, or 0 for the host, and its generation */
};

/* A sample of one frame that has no stack id yet. */
struct waiting_sample {
	uint64_t address;
	uint32_t image;	   /* a position in `images` */
	uint32_t position; /* in the batch */
};

/* A thread's last stack, outermost first. The next one mostly starts the same. */
typedef VEC(struct {
	struct place place;
	uint32_t stack;
}) recent_stack;

struct segment_builder {
	struct writer *writer;
	struct batch *batch;
	uint64_t serial;
	unsigned int nr_batches;
	size_t max_images; /* each holds files open */
	HASH_TABLE(struct known_frame) frames;
	HASH_TABLE(struct {
		struct stack_node key;
		uint32_t stack;
	})
	nodes;
	struct flat_stacks lone;
	uint32_t nr_frames, nr_nodes; /* each lone stack has one of both, outside those tables */
	HASH_TABLE(struct { struct context_key key; }) contexts;
	VEC(struct image *) images;
	VEC(struct waiting_sample) waiting;
	recent_stack recent[2][32]; /* whole and cut, by context */
};

void segment_builder_init(struct segment_builder *b);
void segment_builder_deinit(struct segment_builder *b);

/* Gives the batch's last sample a stack of at least one place, innermost first. */
void segment_builder_set_stack(struct segment_builder *b, const struct place *places, size_t depth,
			       bool cut);
/* Has the function at @place saved, though no sample refers to it. */
void segment_builder_mention(struct segment_builder *b, const struct place *place);

/* The id of a context. If it is a new one, the caller then adds it to the batch. */
uint32_t segment_builder_context(struct segment_builder *b, const struct context_key *key,
				 bool *is_new_ret);

bool segment_builder_is_full(const struct segment_builder *b);
/* Hands the batch to the writer, and starts another. */
void segment_builder_flush(struct segment_builder *b, int64_t time, bool seal);

#endif
