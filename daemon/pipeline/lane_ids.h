/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each lane numbers its own frames, stacks and contexts. The store thread puts all lanes in one
 * segment, so it renumbers them. It does not look for duplicates: a stack that two lanes have seen
 * has two ids.
 */
#ifndef OVPROF_DAEMON_PIPELINE_LANE_IDS_H
#define OVPROF_DAEMON_PIPELINE_LANE_IDS_H

#include "store/chunk.h"

typedef VEC(uint32_t) id_map;

/* The segment's id for each id of one lane. A zeroed one is empty. */
struct lane_ids {
	id_map frames, nodes, contexts;
};

/* How many of each the segment has, from all lanes. */
struct segment_counts {
	uint32_t frames, nodes, contexts;
};

/* It is empty afterwards. */
void lane_ids_deinit(struct lane_ids *ids);
/* Gives the entries of @added the segment's next ids, and rewrites @added and @samples. */
void lane_ids_translate(struct lane_ids *ids, struct segment_counts *segment,
			struct dictionary *added, struct samples *samples);

#endif
