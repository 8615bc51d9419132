/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the driver's table of named regions, and adds up their passes. */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_REGIONS_H
#define OVPROF_DAEMON_SOURCES_BOARD_REGIONS_H

#include "base/arena.h"
#include "daemon/sources/board/board.h"
#include "store/count_sum.h"

/* A zeroed one is empty. */
struct board_regions {
	region_counts counts;
	struct string_pool names;
	uint64_t missed_passes;
};

void board_regions_deinit(struct board_regions *regions);

/*
 * Adds the passes since the stopped @board was last armed, as those of @cpu. @event_of maps the
 * @nr_slots that were armed to their events. Entries with the same name are added together.
 */
struct error *board_regions_add(struct board_regions *regions, struct board *board, int32_t cpu,
				const uint32_t *event_of, uint32_t nr_slots);

#endif
