// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/id_table.h"

#include <sys/mman.h>

#define HUGE_PAGE_SIZE (2 * MIB)

void id_table_deinit(struct id_table *table)
{
	free(table->slots);
	*table = (struct id_table){};
}

/* With small pages, most lookups in a large table would miss the TLB as well as the cache. */
static struct id_slot *allocate_slots(size_t size)
{
	struct id_slot *slots = aligned_alloc(MIN(size, HUGE_PAGE_SIZE), size);

	if (!slots)
		out_of_memory();
	if (size >= HUGE_PAGE_SIZE)
		madvise(slots, size, MADV_HUGEPAGE);
	return memset(slots, 0, size);
}

void id_table_grow(struct id_table *table, size_t more)
{
	struct id_table grown = { NULL, table->size ?: 64, table->len };

	/* Growing touches new pages, which is slow, so it goes in large steps. */
	while (3 * (table->len + more) > 2 * grown.size)
		grown.size *= grown.size < BIT(18) ? 4 : 2;
	grown.slots = allocate_slots(grown.size * sizeof(*grown.slots));
	for (const struct id_slot *old = table->slots; old && old < table->slots + table->size;
	     old++) {
		if (old->id)
			*id_table_slot(&grown, old->key, old->hash) = *old;
	}
	free(table->slots);
	*table = grown;
}
