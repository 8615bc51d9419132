// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/address_space.h"

static void forget_replaced(struct address_space *space)
{
	vec_for_each(old, &space->replaced)
		image_put(old->mapping.image);
	vec_deinit(&space->replaced);
}

void address_space_deinit(struct address_space *space)
{
	vec_for_each(mapping, &space->mappings)
		image_put(mapping->image);
	vec_deinit(&space->mappings);
	forget_replaced(space);
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
	to->version++;
	vec_for_each(mapping, &from->mappings) {
		image_get(mapping->image);
		vec_push(&to->mappings, *mapping)->since = to->version;
	}
}

static void insert(struct address_space *space, size_t at, struct mapping mapping)
{
	image_get(mapping.image);
	vec_insert(&space->mappings, at, mapping);
}

size_t address_space_split(struct address_space *space, uint64_t address)
{
	size_t at = vec_rank(&space->mappings, end, address);

	if (at == space->mappings.len || space->mappings.items[at].start >= address)
		return at;
	struct mapping upper = space->mappings.items[at];

	upper.offset += address - upper.start;
	upper.start = space->mappings.items[at].end = address;
	insert(space, at + 1, upper);
	return at + 1;
}

void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	size_t first = address_space_split(space, start), last = address_space_split(space, end);
	struct mapping *mappings = space->mappings.items;

	space->version++;
	if (first == last)
		return;
	for (size_t i = first; i < last; i++) {
		if (space->pins)
			vec_push(&space->replaced, { mappings[i], space->version });
		else
			image_put(mappings[i].image);
	}
	memmove(&mappings[first], &mappings[last],
		(space->mappings.len - last) * sizeof(*mappings));
	space->mappings.len -= last - first;
}

void address_space_map(struct address_space *space, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	/* The mapping that is replaced may hold the only other reference. */
	_cleanup_(image_putp) struct image *image = image_get(mapping.image);

	address_space_unmap(space, mapping.start, mapping.end);
	mapping.image = image;
	mapping.since = space->version;
	insert(space, vec_rank(&space->mappings, start, mapping.start), mapping);
}

uint64_t address_space_pin(struct address_space *space)
{
	space->pins++;
	return space->version;
}

void address_space_unpin(struct address_space *space)
{
	if (!--space->pins)
		forget_replaced(space);
}

struct mapping *address_space_find_replaced(const struct address_space *space, uint64_t address,
					    uint64_t version)
{
	/* They are in the order in which they were replaced. */
	for (size_t i = vec_rank(&space->replaced, until, version); i < space->replaced.len; i++) {
		struct mapping *mapping = &space->replaced.items[i].mapping;

		if (mapping->since <= version && address >= mapping->start &&
		    address < mapping->end)
			return mapping;
	}
	return NULL;
}

void mapping_resolve(struct mapping *mapping)
{
	struct image *placeholder = mapping->image;

	if (!placeholder || !placeholder->is_placeholder)
		return;
	if (placeholder->lazy)
		placeholder->lazy->advance(placeholder->lazy);
	if (placeholder->opening)
		return;
	mapping->image = image_get(placeholder->opened);
	mapping->offset -= placeholder->opened_offset;
	image_put(placeholder);
}
