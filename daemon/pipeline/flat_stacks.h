/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ids of the stacks that are one address in one image, as all are without -g. A lookup here
 * misses the cache once, where base/hash_table.h would twice, and that is much of what a sample
 * costs.
 */
#ifndef OVPROF_DAEMON_PIPELINE_FLAT_STACKS_H
#define OVPROF_DAEMON_PIPELINE_FLAT_STACKS_H

#include "base/hash_table.h"

struct flat_stack {
	uint64_t address;
	uint32_t image;
	uint32_t stack; /* 0 if the slot is free */
};

/* A zeroed one is empty. */
struct flat_stacks {
	struct flat_stack *slots;
	size_t size, len;
};

/* Makes room for @more, so that slots stay where they are until then. */
void flat_stacks_reserve(struct flat_stacks *table, size_t more);
void flat_stacks_deinit(struct flat_stacks *table);

_inline_ size_t flat_stacks_home(const struct flat_stacks *table, uint64_t address, uint32_t image)
{
	return hash_bytes(&address, sizeof(address), (uint64_t)image << 40) & (table->size - 1);
}

/* Its slot, or the free one where it belongs. The caller counts that in `len` if it fills it. */
_inline_ struct flat_stack *flat_stacks_slot(const struct flat_stacks *table, uint64_t address,
					     uint32_t image)
{
	for (size_t i = flat_stacks_home(table, address, image);; i = (i + 1) & (table->size - 1)) {
		struct flat_stack *slot = &table->slots[i];

		if ((slot->address == address && slot->image == image) || !slot->stack)
			return slot;
	}
}

#endif
