/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the functions to annotate, and the places in them at which samples were running or waiting
 * for a call to return.
 */
#ifndef OVPROF_REPORT_ANNOTATE_FUNCTIONS_H
#define OVPROF_REPORT_ANNOTATE_FUNCTIONS_H

#include "report/analysis/call_graph.h"

/* A function's code, though several runs or boots may have had it in different places. */
struct body {
	struct body_key {
		uint64_t image, symbol, build;
		uint64_t start, size; /* 0 if they are unknown */
	} key;
	struct frame frame; /* any one of its frames */
	struct named_frame named;
};

/* A frame that is on a row's stack. */
struct hit {
	uint32_t row;
	uint32_t body;	 /* for an inlined function, the one that it was inlined into */
	uint64_t offset; /* in the body */
	bool is_self;	 /* it is the stack's innermost frame */
};

/* A function's own body is one of these, and all its inlined copies in an image are another. */
struct sampled_function {
	struct {
		uint64_t domain, hosted;
		uint64_t code; /* a position in the set's `codes` */
	} key;
	struct facts facts; /* its domain, image and symbol */
	bool is_inlined, has_bounds, has_self;
	struct amount self, total; /* of the first event */
	bool is_chosen;
	VEC(struct hit) hits; /* if it is chosen: in the order of their rows */
};

struct function_set {
	struct result result;
	HASH_TABLE(struct body) bodies;
	HASH_TABLE(struct code {
		struct {
			uint64_t body; /* or NO_VALUE if it is inlined */
			uint64_t image, symbol, build;
		} key;
	}) codes;
	HASH_TABLE(struct sampled_function) functions;
	VEC(struct sampled_function *) chosen; /* the hottest first */
};

/*
 * Chooses at most @limit functions that have @threshold percent. The filter's symbol: and image:
 * terms select functions, not samples. Only symbol: finds a function that is inlined, or that has
 * no samples of its own.
 */
struct error *function_set_find(struct profile *profile, size_t limit, double threshold,
				struct function_set *ret);
void function_set_deinit(struct function_set *set);

#endif
