/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lists the executable mappings of a process in a guest, while the process goes on changing them.
 */
#ifndef OVPROF_DAEMON_INTROSPECT_MAPPINGS_H
#define OVPROF_DAEMON_INTROSPECT_MAPPINGS_H

#include "daemon/introspect/layout.h"

struct guest_mappings {
	VEC(struct guest_mapping)
	list; /* sorted and disjoint; each existed at some time during the scan */
	struct guest_stamp stamp; /* at the end of the scan */
	bool is_complete;	  /* none is missing */
	bool is_exact;		  /* and they are those of `stamp` */
};

/*
 * Returns false if @mm is no longer the address space with that @id. It reads at most *@budget
 * nodes and mappings, and subtracts those that it read.
 */
bool guest_list_mappings(struct guest_memory *m, const struct guest_layout *layout, uint64_t mm,
			 uint64_t id, size_t *budget, struct guest_mappings *ret);

static inline bool guest_stamps_equal(const struct guest_stamp *a, const struct guest_stamp *b)
{
	return a->id == b->id && a->flushes == b->flushes && a->code_pages == b->code_pages;
}

#endif
