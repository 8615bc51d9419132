/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Applies a filter's stack: terms. It keeps its own tree of the stacks that it has seen, so each
 * function is matched once, and each stack is decided once.
 */
#ifndef OVPROF_REPORT_QUERY_STACK_FILTER_H
#define OVPROF_REPORT_QUERY_STACK_FILTER_H

#include "report/query/stacks.h"

/* Zero it, and add the stacks to be tested to `tree`. */
struct stack_filter {
	struct stack_tree tree;
	VEC(uint8_t) sites, stacks; /* which kinds of term each has matched */
};

void stack_filter_deinit(struct stack_filter *filter);

enum stack_verdict {
	STACK_PASSES,
	STACK_FAILS,
	STACK_IS_TOO_SHORT, /* it fails, but is truncated, so the function may have been a caller */
};

/* @stack is an id in the filter's tree. */
enum stack_verdict stack_filter_test(struct stack_filter *filter, struct profile *profile,
				     uint32_t stack);

static inline bool stack_filter_saw_no_callers(const struct stack_filter *filter)
{
	return filter->tree.nodes.len && !filter->tree.has_callers;
}

#endif
