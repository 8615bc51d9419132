// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/address_space.h"

void address_space_deinit(address_space *space)
{
	vec_for_each(mapping, space)
		image_put(mapping->image);
	vec_deinit(space);
}

void address_space_copy(address_space *to, const address_space *from)
{
	vec_for_each(mapping, from) {
		image_get(mapping->image);
		vec_push(to, *mapping);
	}
}

static void insert(address_space *space, size_t at, struct mapping mapping)
{
	vec_reserve(space, 1);
	memmove(&space->items[at + 1], &space->items[at], (space->len++ - at) * sizeof(mapping));
	image_get(mapping.image);
	space->items[at] = mapping;
}

/* Makes @address a boundary, and returns the position of the first mapping at or after it. */
static size_t split_at(address_space *space, uint64_t address)
{
	size_t at = vec_rank(space, end, address);

	if (at == space->len || space->items[at].start >= address)
		return at;
	struct mapping upper = space->items[at];

	upper.offset += address - upper.start;
	upper.start = space->items[at].end = address;
	insert(space, at + 1, upper);
	return at + 1;
}

void address_space_unmap(address_space *space, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	size_t first = split_at(space, start), last = split_at(space, end);

	if (first == last)
		return;
	for (size_t i = first; i < last; i++)
		image_put(space->items[i].image);
	memmove(&space->items[first], &space->items[last],
		(space->len - last) * sizeof(*space->items));
	space->len -= last - first;
}

void address_space_map(address_space *space, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	address_space_unmap(space, mapping.start, mapping.end);
	insert(space, vec_rank(space, start, mapping.start), mapping);
}
