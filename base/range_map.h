/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Maps addresses to values through ranges that may nest. The innermost range wins. */
#ifndef OVPROF_BASE_RANGE_MAP_H
#define OVPROF_BASE_RANGE_MAP_H

#include "base/vec.h"

struct range {
	uint64_t start, end;
	uint32_t value;
};

/* A zeroed map is empty. Add ranges, call range_map_finish(), and then look up addresses. */
typedef VEC(struct range) range_map;

static inline void range_map_add(range_map *map, uint64_t start, uint64_t end, uint32_t value)
{
	if (start < end)
		vec_push(map, { start, end, value });
}

/*
 * Makes the ranges disjoint, for vec_find_range(). If two ranges are equal, the greater value wins.
 */
void range_map_finish(range_map *map);

#endif
