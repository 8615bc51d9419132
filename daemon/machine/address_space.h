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

/* A zeroed one is empty. */
struct address_space {
	VEC(struct mapping) mappings; /* sorted and disjoint */
	uint64_t version;
	unsigned int pins;
	VEC(struct {
		struct mapping mapping;
		uint64_t until; /* the first version that lacks it */
	}) replaced;
};

void address_space_deinit(struct address_space *space);
void address_space_copy(struct address_space *to, const struct address_space *from);
/* Makes @address a boundary, and returns the position of the first mapping at or after it. */
size_t address_space_split(struct address_space *space, uint64_t address);
/* Removes [start, end) from whatever is there. */
void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end);
/* Replaces whatever is there, and takes a reference of its own. */
void address_space_map(struct address_space *space, struct mapping mapping);

/* Returns the current version, which can be searched until the matching unpin. */
uint64_t address_space_pin(struct address_space *space);
void address_space_unpin(struct address_space *space);

struct mapping *address_space_find_replaced(const struct address_space *space, uint64_t address,
					    uint64_t version);

/* The mapping that holds @address in that version, or NULL. It is valid until the next change. */
static inline struct mapping *address_space_find(const struct address_space *space,
						 uint64_t address, uint64_t version)
{
	struct mapping *mapping = vec_find_range(&space->mappings, address);

	return mapping && mapping->since <= version ?
		       mapping :
		       address_space_find_replaced(space, address, version);
}

/* Replaces a placeholder with the image that it stood for, if the loader has opened that by now. */
void mapping_resolve(struct mapping *mapping);

#endif
