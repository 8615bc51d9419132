/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Self and total for each function, with its callers and callees. Recursion counts a sample once.
 */
#ifndef OVPROF_REPORT_ANALYSIS_CALL_GRAPH_H
#define OVPROF_REPORT_ANALYSIS_CALL_GRAPH_H

#include "report/query/query.h"

struct amount {
	uint64_t samples, weight;
	size_t last_row; /* the position of the last row that was added, plus one */
};

/* Adds @row, unless it was the last to be added. */
void amount_count_once(struct amount *amount, const struct result *result, const struct row *row);

struct call {
	struct {
		uint32_t caller, callee; /* functions */
	} key;
	struct amount amount;
};

struct graph_function {
	struct function_key {
		uint32_t domain, hosted;
		uint32_t event, site;
	} key;
	struct facts facts;
	bool inlined_only;
	bool is_startup;   /* it only starts programs or threads, and is cold itself */
	bool is_link;	   /* it has one caller, and passes nearly all its time to one callee */
	bool is_outermost; /* on some stack it has no caller */
	struct amount self, total,
		cut; /* `cut` counts truncated stacks that end at this function */
	VEC(const struct call *) callers, callees; /* the heaviest first */
};

struct call_graph {
	/*
	 * Set this before building it. With FIELD_LINE its "functions" are source lines, and with
	 * FIELD_IMAGE alone they are images.
	 */
	uint64_t by;
	struct result result;
	HASH_TABLE(struct graph_function) functions;
	HASH_TABLE(struct call) calls;
	VEC(const struct graph_function *) shown; /* by event, and then the greatest total first */
};

/*
 * In a call graph, the filter's symbol: and image: terms select the functions to show, not the
 * samples.
 */
struct error *call_graph_build(struct profile *profile, struct call_graph *ret);
void call_graph_deinit(struct call_graph *graph);

#endif
