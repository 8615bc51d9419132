/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The open segment, on the sampling thread. It gives frames, stacks and contexts their ids, and
 * gathers samples and whatever is new into the next batch. Sealing a segment drops all its ids,
 * which is what bounds the recorder's memory.
 */
#ifndef OVPROF_DAEMON_PIPELINE_SEGMENT_BUILDER_H
#define OVPROF_DAEMON_PIPELINE_SEGMENT_BUILDER_H

#include "base/id_table.h"
#include "daemon/images/shared_symbols.h"
#include "daemon/pipeline/batch.h"
#include "daemon/runtimes/generated_code.h"
#include "daemon/stream/record.h"

/* A place in half the bytes, as the table of frames is too large for any cache. */
struct frame_key {
	uint64_t address, owner;
};

struct known_frame {
	struct frame_key key;
	uint32_t id;
};

/* Two samples with the same key have the same context. */
struct context_key {
	uint64_t cgroup;
	uint32_t thread_serial, name_version;
	uint16_t mode, has_command;
	int32_t vcpu;
	uint32_t machine, domain; /* the serials of the thread's machine, and of the one that it is
				     charged to */
	struct details details;
};

/* Whom a sample is charged to. A string that is not known is NULL. */
struct context_facts {
	struct context_key key;
	const struct domain_info *domain;
	struct process_info process;
	int32_t tid;
	const char *thread, *cgroup;
};

/* A sample of one frame that has no stack id yet. */
struct waiting_sample {
	uint64_t address;
	uint32_t hash;
	uint32_t image;	   /* a position in `images` */
	uint32_t position; /* in the batch */
};

/* A thread's last stack, outermost first. The next one mostly starts the same. */
struct recent_stack {
	enum stack_end end;
	VEC(struct {
		struct place place;
		uint32_t stack;
		uint32_t hash; /* of the places up to this one */
	}) frames;
};

struct segment_builder {
	struct loader *loader;
	int64_t wall_offset;
	size_t max_images;

	struct batch *batch;
	struct shared_symbols *shared_symbols; /* or NULL; the owner may set it */
	uint64_t serial;		       /* of the segment */
	unsigned int nr_batches;
	HASH_TABLE(struct known_frame) frames;
	struct id_table nodes; /* by parent and frame */
	struct id_table flat;  /* stacks of one address in one image, as all are without -g */
	uint32_t nr_frames, nr_nodes; /* each flat stack has one of both, outside those tables */
	HASH_TABLE(struct { struct context_key key; }) contexts;
	VEC(struct image *) images;
	VEC(struct waiting_sample) waiting;
	struct recent_stack recent[2][32]; /* whole and truncated, by context */
};

/* Times that are passed in are on the source's clock, and @wall_offset makes them Unix times. */
void segment_builder_init(struct segment_builder *b, struct loader *loader, int64_t wall_offset,
			  size_t max_images);
void segment_builder_deinit(struct segment_builder *b);

/* The id of a context, which is valid until the segment is sealed. */
uint32_t segment_builder_context(struct segment_builder *b, const struct context_facts *facts);

/* A stack of at least one place, innermost first. It is small enough to pass in registers. */
struct stack {
	const struct place *places;
	uint32_t depth;
	enum stack_end end;
};

void segment_builder_add_sample(struct segment_builder *b, const struct sample_record *sample,
				int64_t time, uint32_t context, struct stack stack);
void segment_builder_add_loss(struct segment_builder *b, struct loss loss);
void segment_builder_add_count(struct segment_builder *b, struct count count);
/* It applies to the earlier segments too. */
void segment_builder_rename(struct segment_builder *b, const struct generated_name *name);
void segment_builder_add_note(struct segment_builder *b, const char *text);

#define MAX_BATCH_SAMPLES (CHUNK_MAX_SAMPLES / 4)
#define MAX_BATCH_NODES (1 << 20)

static inline bool segment_builder_batch_is_full(const struct segment_builder *b)
{
	return b->batch->samples.list.len >= MAX_BATCH_SAMPLES ||
	       b->batch->added.nodes.len >= MAX_BATCH_NODES;
}

/* Whether the segment should be sealed, if @nr_lanes builders like this one fill it. */
bool segment_builder_is_full(const struct segment_builder *b, unsigned int nr_lanes);
/* Returns the batch and starts another. */
struct batch *segment_builder_take_batch(struct segment_builder *b, int64_t time,
					 int64_t complete_until, bool seal);

#endif
