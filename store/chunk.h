/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A chunk holds about a second of samples, and the frames, stack nodes and contexts that those
 * samples add to their segment's dictionary. This file has a chunk's form in memory, and the codec
 * for the two blobs that docs/format.md specifies.
 */
#ifndef OVPROF_STORE_CHUNK_H
#define OVPROF_STORE_CHUNK_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/hash_table.h"
#include "store/model.h"
#include "store/samples.h"

/* The resolution at which this version stores the times of samples. */
#define CHUNK_TIME_UNIT (10 * NS_PER_US)
#define CHUNK_MAX_SAMPLES (1 << 20)

struct frame {
	uint64_t address;
	uint32_t function;
};

/*
 * Stacks form a tree. A stack's id is that of its innermost node, and node N of the dictionary has
 * the id STACK_FIRST + N. Lower ids are roots: the parent of an outermost frame is the enum
 * stack_end that says whether the stack is whole.
 */
#define STACK_FIRST 32

_Static_assert(STACK_END_COUNT <= STACK_FIRST, "every stack_end must be a root");

struct stack_node {
	uint32_t parent;
	uint32_t frame;
};

struct context {
	uint32_t process;
	int32_t tid, vcpu;
	enum mode mode;
	const char *thread, *cgroup;
	struct details details;
};

struct dictionary {
	VEC(struct frame) frames;
	VEC(struct stack_node) nodes;
	VEC(struct context) contexts;
	struct string_pool strings; /* the strings of the contexts */
};

void dictionary_deinit(struct dictionary *dictionary);

/* Compression state and scratch space, reused from chunk to chunk. */
struct chunk_codec;

struct chunk_codec *chunk_codec_create(void);
void chunk_codec_destroy(struct chunk_codec *codec);

/*
 * The last ids that a segment's earlier chunks used. The next chunk stores its ids relative to
 * these.
 */
struct dictionary_base {
	uint32_t frames, nodes;
};

void dictionary_encode(struct chunk_codec *codec, const struct dictionary *added,
		       struct dictionary_base base, buffer *ret);
/* Appends to @dictionary. It checks ids within the segment, but not ids of table rows. */
struct error *dictionary_decode(struct chunk_codec *codec, struct cursor blob,
				struct dictionary *dictionary);

typedef HASH_TABLE(struct { uint64_t key; }) function_set;

/* Adds the ids of the functions that the blob's frames refer to. */
struct error *dictionary_functions(struct chunk_codec *codec, struct cursor blob,
				   function_set *ret);

void samples_encode(struct chunk_codec *codec, const struct samples *samples, buffer *ret);
/* Replaces the contents of @ret, and checks them against @dictionary. */
struct error *samples_decode(struct chunk_codec *codec, struct cursor blob, int64_t time_unit,
			     const struct dictionary *dictionary, struct samples *ret);

#endif
