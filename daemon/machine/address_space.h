/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The executable mappings of a process, or of the kernel.
 *
 * A parked sample must later see the mappings as they were when it was taken. So every change gives
 * the address space a new version, and while any sample has it pinned, replaced mappings are kept.
 */
#ifndef OVPROF_DAEMON_MACHINE_ADDRESS_SPACE_H
#define OVPROF_DAEMON_MACHINE_ADDRESS_SPACE_H

#include "daemon/images/image.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;     /* in the image, of `start` */
	struct image *image; /* a reference; NULL for anonymous memory */
	uint64_t since;	     /* the first version that has it */
	bool is_copy;	     /* it is anonymous memory that may hold the same bytes as the image */
};

#define CURRENT_VERSION UINT64_MAX

/* Neighbouring mappings. A change moves those of one block, however many there are in all. */
struct mapping_block {
	uint64_t end;		      /* of its last mapping */
	VEC(struct mapping) mappings; /* sorted, disjoint, and at least one */
};

/* A zeroed one is empty. */
struct address_space {
	VEC(struct mapping_block) blocks; /* sorted */
	size_t count;			  /* of the mappings in all blocks */
	uint64_t version;
	unsigned int pins;
	VEC(struct {
		struct mapping mapping;
		uint64_t until; /* the first version that lacks it */
	}) replaced;
};

void address_space_deinit(struct address_space *space);
void address_space_copy(struct address_space *to, const struct address_space *from);
/* Cuts in two any mapping that @address is within. */
void address_space_split(struct address_space *space, uint64_t address);
/* Removes [start, end) from whatever is there. */
void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end);
/* Replaces whatever is there, and takes a reference of its own. */
void address_space_map(struct address_space *space, struct mapping mapping);

/* Returns the current version, which can be searched until the matching unpin. */
uint64_t address_space_pin(struct address_space *space);
void address_space_unpin(struct address_space *space);

struct mapping *address_space_find_replaced(const struct address_space *space, uint64_t address,
					    uint64_t version);

/* Where a mapping is in the blocks. After a change, another mapping or none may be there. */
struct mapping_position {
	uint32_t block, index;
};

/* The position of the first mapping that ends after @address. */
static inline struct mapping_position address_space_seek(const struct address_space *space,
							 uint64_t address)
{
	size_t block = vec_rank(&space->blocks, end, address);

	if (block == space->blocks.len)
		return (struct mapping_position){ block, 0 };
	return (struct mapping_position){ block, vec_rank(&space->blocks.items[block].mappings, end,
							  address) };
}

/* Returns NULL if there is no mapping at @at. */
static inline struct mapping *address_space_at(const struct address_space *space,
					       struct mapping_position at)
{
	if (at.block >= space->blocks.len || at.index >= space->blocks.items[at.block].mappings.len)
		return NULL;
	return &space->blocks.items[at.block].mappings.items[at.index];
}

/* The first mapping that ends after @address, or NULL. */
static inline struct mapping *address_space_next(const struct address_space *space,
						 uint64_t address)
{
	return address_space_at(space, address_space_seek(space, address));
}

/* The end of the last mapping, or 0. */
static inline uint64_t address_space_end(const struct address_space *space)
{
	return space->blocks.len ? vec_last(&space->blocks)->end : 0;
}

/* Visits the mappings that overlap [from, to), in order. The body may unmap the one in hand. */
#define for_each_mapping_in(m, space, from, to)                                     \
	for (uint64_t m##_at = (from), m##_once = 1; m##_once; m##_once = 0)        \
		for (struct mapping * m; (m = address_space_next(space, m##_at)) && \
					 m->start < (to) && (m##_at = m->end);)
#define for_each_mapping(m, space) for_each_mapping_in(m, space, 0, UINT64_MAX)

/* The mapping that holds @address in that version, or NULL. It is valid until the next change. */
static inline struct mapping *address_space_find(const struct address_space *space,
						 uint64_t address, uint64_t version)
{
	struct mapping *mapping = address_space_next(space, address);

	return mapping && mapping->start <= address && mapping->since <= version ?
		       mapping :
		       address_space_find_replaced(space, address, version);
}

/* Replaces a placeholder with the image that it stood for, if the loader has opened that by now. */
void mapping_resolve(struct mapping *mapping);

#endif
