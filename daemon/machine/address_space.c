// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/address_space.h"

#define BLOCK_SIZE 128

static void forget_replaced(struct address_space *space)
{
	vec_for_each(old, &space->replaced)
		image_put(old->mapping.image);
	vec_deinit(&space->replaced);
}

void address_space_deinit(struct address_space *space)
{
	vec_for_each(block, &space->blocks) {
		vec_for_each(mapping, &block->mappings)
			image_put(mapping->image);
		vec_deinit(&block->mappings);
	}
	vec_deinit(&space->blocks);
	space->count = 0;
	forget_replaced(space);
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
	to->version++;
	to->count = from->count;
	vec_for_each(block, &from->blocks) {
		struct mapping_block *copy = vec_push(&to->blocks, { .end = block->end });

		vec_reserve(&copy->mappings, block->mappings.len);
		vec_for_each(mapping, &block->mappings) {
			image_get(mapping->image);
			vec_push(&copy->mappings, *mapping)->since = to->version;
		}
	}
}

static void halve_block(struct address_space *space, size_t at)
{
	struct mapping_block *lower = &space->blocks.items[at], upper = { .end = lower->end };

	for (size_t i = BLOCK_SIZE / 2; i < lower->mappings.len; i++)
		vec_push(&upper.mappings, lower->mappings.items[i]);
	lower->mappings.len = BLOCK_SIZE / 2;
	lower->end = vec_last(&lower->mappings)->end;
	vec_insert(&space->blocks, at + 1, upper);
}

/* @mapping must overlap no other. */
static void insert(struct address_space *space, struct mapping mapping)
{
	vec_extend_to(&space->blocks, 1);
	size_t at = vec_rank(&space->blocks, end, mapping.start);

	at = MIN(at, space->blocks.len - 1);
	struct mapping_block *block = &space->blocks.items[at];

	image_get(mapping.image);
	vec_insert(&block->mappings, vec_rank(&block->mappings, end, mapping.start), mapping);
	block->end = vec_last(&block->mappings)->end;
	space->count++;
	if (block->mappings.len == BLOCK_SIZE)
		halve_block(space, at);
}

static void remove_at(struct address_space *space, struct mapping_position at)
{
	struct mapping_block *block = &space->blocks.items[at.block];

	if (space->pins)
		vec_push(&space->replaced, { block->mappings.items[at.index], space->version });
	else
		image_put(block->mappings.items[at.index].image);
	vec_remove(&block->mappings, at.index);
	space->count--;
	if (block->mappings.len) {
		block->end = vec_last(&block->mappings)->end;
	} else {
		vec_deinit(&block->mappings);
		vec_remove(&space->blocks, at.block);
	}
}

void address_space_split(struct address_space *space, uint64_t address)
{
	struct mapping *lower = address_space_next(space, address);

	if (!lower || lower->start >= address)
		return;
	struct mapping upper = *lower;

	upper.offset += address - upper.start;
	upper.start = lower->end = address;
	insert(space, upper);
}

void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	address_space_split(space, start);
	address_space_split(space, end);
	space->version++;
	for_each_mapping_in(mapping, space, start, end)
		remove_at(space, address_space_seek(space, mapping->start));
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
	insert(space, mapping);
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
