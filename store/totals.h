/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The running totals of the open segment. The SQL views read them, and so do reports that need no
 * single samples.
 */
#ifndef OVPROF_STORE_TOTALS_H
#define OVPROF_STORE_TOTALS_H

#include "store/chunk.h"
#include "store/sql.h"

struct totals_group {
	struct {
		uint32_t domain, process_name, mode;
	} key;
};

struct totals_cell {
	struct totals_key {
		uint32_t event, group, function;
		int32_t cpu;
	} key;
	uint64_t samples, weight;
};

/* A zeroed struct is empty. */
struct totals {
	struct string_pool names;
	HASH_TABLE(struct totals_group) groups;
	HASH_TABLE(struct totals_cell) cells;
	uint32_t last_cells[8192]; /* by function */
	/* By id within the segment. */
	VEC(uint32_t) context_groups, frame_functions, node_functions;
};

void totals_deinit(struct totals *totals);
/* Call this once for each of the segment's contexts, in order. */
void totals_add_context(struct totals *totals, uint32_t domain, const char *process,
			enum mode mode);
void totals_add_chunk(struct totals *totals, const struct dictionary *added,
		      const struct samples *samples);
/* Replaces the segment's rows. */
void totals_write(const struct totals *totals, struct sql *sql, int64_t segment);

#endif
