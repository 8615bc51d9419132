/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the sampling thread hands to the store thread, about once a second. A chain of
 * batches is one commit.
 */
#ifndef OVPROF_DAEMON_PIPELINE_BATCH_H
#define OVPROF_DAEMON_PIPELINE_BATCH_H

#include "daemon/images/image.h"
#include "daemon/images/symbols.h"
#include "store/chunk.h"

/* A struct place, in a form that does not refer to the sampling thread's objects. */
struct batch_place {
	uint64_t address;
	const struct symbol *symbol; /* a copy in the batch, or NULL */
	uint32_t image;		     /* a position among the segment's images */
	uint8_t unnamed, role;
	/* For generated code. */
	uint32_t body;	 /* a position in the batch's `bodies`, plus one; or 0 */
	uint64_t serial; /* if its name is provisional; or 0 */
};

/* The bytes and lines of a generated function. They are copies in the batch. */
struct batch_body {
	uint64_t key; /* the hash of the original */
	struct saved_code code;
	uint32_t row; /* for the store thread */
};

/* The process and the domain of a context. The strings are in the batch's dictionary. */
struct context_owner {
	struct domain_info domain;
	struct process_info process;
};

/* A stack node whose place is PLACE_BEFORE_INTERRUPT or PLACE_BEFORE_CALLEE. */
struct precise_leaf {
	uint32_t node; /* its position in the batch */
	uint32_t nr_outer;
	struct batch_place place;
	struct outer_frame {
		struct batch_place place;
		uint32_t parent; /* the id of the stack that it hangs from */
	} outer[4];		 /* the next places on its stack; skid seldom goes deeper */
};

/* Its times are Unix times. */
struct batch {
	struct batch *next; /* in the same commit, or NULL; owned */
	unsigned int lane;  /* whose ids it has */
	int64_t time;
	int64_t complete_until; /* no earlier sample is still to come */
	bool seals;		/* the segment ends with it */

	/* What is new to the segment. */
	VEC(struct image_symbols *) images;
	VEC(struct batch_place) places;	  /* the frames of `added`, before they are named */
	VEC(struct context_owner) owners; /* one for each context of `added` */
	VEC(struct precise_leaf) precise_leaves;
	struct dictionary added;
	struct arena symbols;
	HASH_TABLE(struct batch_body) bodies;
	VEC(struct batch_place) renames; /* of provisional names; these have no image or address */

	struct samples samples;
	VEC(struct loss) losses;
	HASH_TABLE(struct {
		struct {
			int32_t kind, event, cpu;
		} key;
	}) loss_keys; /* in the order of `losses` */
	VEC(struct count) counts;
	struct cpu_times cpu_times; /* or zeros */
	string_list notes;
};

void batch_destroy(struct batch *batch);
/* Puts @more at the end of *@chain, which may be NULL. */
void batch_append(struct batch **chain, struct batch *more);
/* Throttling can come with every tick, so a batch has one loss for each kind, event and CPU. */
void batch_add_loss(struct batch *batch, const struct loss *loss);

#endif
