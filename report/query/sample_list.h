/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The samples that pass a query, kept one by one, for callers that must sort them or take them at
 * their own pace.
 */
#ifndef OVPROF_REPORT_QUERY_SAMPLE_LIST_H
#define OVPROF_REPORT_QUERY_SAMPLE_LIST_H

#include "report/query/query.h"

struct listed_sample {
	int64_t time;	   /* first, for vec_sort_by_address() */
	uint64_t position; /* as in struct visit */
	uint64_t weight;
	uint32_t stack; /* in the result's tree */
	uint32_t facts; /* a position in the list's */
	uint32_t event; /* a position in the recording's */
	int32_t cpu;
};

/* A zeroed list is empty. */
struct sample_list {
	VEC(struct listed_sample) samples;
	HASH_TABLE(struct { struct facts key; }) facts;
	bool had_readings; /* the list does not keep them */
};

/* Appends in the order of the file. @result may have been used before, and keeps its stacks. */
struct error *sample_list_fill(struct sample_list *list, struct profile *profile,
			       struct query query, struct result *result);
void sample_list_deinit(struct sample_list *list);

static inline const struct facts *sample_list_facts(const struct sample_list *list,
						    const struct listed_sample *sample)
{
	return &list->facts.items[sample->facts].key;
}

#endif
