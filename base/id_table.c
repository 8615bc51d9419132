// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/id_table.h"

void id_table_deinit(struct id_table *table)
{
	free(table->slots);
	*table = (struct id_table){};
}

void id_table_grow(struct id_table *table, size_t more)
{
	struct id_table grown = { NULL, table->size ?: 64, table->len };

	/* Growing touches new pages, which is slow, so it goes in large steps. */
	while (3 * (table->len + more) > 2 * grown.size)
		grown.size *= grown.size < BIT(18) ? 4 : 2;
	grown.slots = xcalloc(grown.size, sizeof(*grown.slots));
	/* A page that is first read and then written faults twice. */
	for (size_t i = 0; i < grown.size; i += getpagesize() / sizeof(*grown.slots))
		*(volatile uint32_t *)&grown.slots[i].id = 0;
	for (const struct id_slot *old = table->slots; old && old < table->slots + table->size;
	     old++) {
		if (old->id)
			*id_table_slot(&grown, old->key, old->hash) = *old;
	}
	free(table->slots);
	*table = grown;
}
