/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The executable mappings of a process, or of the kernel. A zeroed one is empty. */
#ifndef OVPROF_DAEMON_MACHINE_ADDRESS_SPACE_H
#define OVPROF_DAEMON_MACHINE_ADDRESS_SPACE_H

#include "daemon/machine/image.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;     /* in the image, of `start` */
	struct image *image; /* NULL for anonymous memory */
};

/* Sorted and disjoint. Each mapping holds a reference to its image. */
typedef VEC(struct mapping) address_space;

void address_space_deinit(address_space *space);
void address_space_copy(address_space *to, const address_space *from);
/* Cuts [start, end) out of whatever is there. */
void address_space_unmap(address_space *space, uint64_t start, uint64_t end);
/* Replaces whatever is there, and takes a reference of its own. */
void address_space_map(address_space *space, struct mapping mapping);

#endif
