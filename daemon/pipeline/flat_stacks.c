// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/flat_stacks.h"

void flat_stacks_reserve(struct flat_stacks *table, size_t more)
{
	struct flat_stacks grown = { NULL, table->size ?: 1024, table->len };

	/* Growing touches new pages, which is slow, so it goes in large steps. */
	while (3 * (table->len + more) > 2 * grown.size)
		grown.size *= grown.size < BIT(18) ? 4 : 2;
	if (grown.size == table->size)
		return;
	grown.slots = xcalloc(grown.size, sizeof(*grown.slots));
	/* A page that is first read and then written faults twice. */
	for (size_t i = 0; i < grown.size; i += getpagesize() / sizeof(*grown.slots))
		*(volatile uint32_t *)&grown.slots[i].stack = 0;
	for (const struct flat_stack *old = table->slots; old && old < table->slots + table->size;
	     old++) {
		if (old->stack)
			*flat_stacks_slot(&grown, old->address, old->image) = *old;
	}
	free(table->slots);
	*table = grown;
}

void flat_stacks_deinit(struct flat_stacks *table)
{
	free(table->slots);
	*table = (struct flat_stacks){};
}
