// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/hash_table.h"

void hash_index_grow(struct hash_index *index)
{
	size_t size = MAX(index->size * 2, 16);
	struct hash_slot *slots = xcalloc(size, sizeof(*slots));

	for (size_t i = 0; i < index->size; i++) {
		if (!index->slots[i].position)
			continue;
		size_t at = index->slots[i].hash & (size - 1);

		while (slots[at].position)
			at = (at + 1) & (size - 1);
		slots[at] = index->slots[i];
	}
	free(index->slots);
	*index = (struct hash_index){ slots, size };
}

void hash_index_remove(struct hash_index *index, struct hash_slot *slot)
{
	size_t mask = index->size - 1, hole = slot - index->slots;

	/* Pull back each later slot of the run whose probe would otherwise stop at the hole. */
	for (size_t i = (hole + 1) & mask; index->slots[i].position; i = (i + 1) & mask) {
		if (((i - index->slots[i].hash) & mask) >= ((i - hole) & mask)) {
			index->slots[hole] = index->slots[i];
			hole = i;
		}
	}
	index->slots[hole] = (struct hash_slot){};
}
