/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A table of ids, for the recorder's tables that are too large for any cache. A lookup misses the
 * cache once, where base/hash_table.h would twice, and those misses are much of what a sample
 * costs.
 *
 * The caller supplies the hash, so that it can prefetch a slot before it knows the key. Two entries
 * are the same if both their keys and their hashes are.
 */
#ifndef OVPROF_BASE_ID_TABLE_H
#define OVPROF_BASE_ID_TABLE_H

#include "base/hash_table.h"

struct id_slot {
	uint64_t key;
	uint32_t hash;
	uint32_t id; /* 0 if the slot is free */
};

/* A zeroed one is empty. */
struct id_table {
	struct id_slot *slots;
	size_t size, len;
};

void id_table_deinit(struct id_table *table);
void id_table_grow(struct id_table *table, size_t more);

/* Makes room for @more entries. A lookup needs that there has been some. */
_inline_ void id_table_reserve(struct id_table *table, size_t more)
{
	if (3 * (table->len + more) > 2 * table->size)
		id_table_grow(table, more);
}

/* For a key that comes with a @tag. For each key, every tag gives another hash. */
_inline_ uint32_t id_hash(uint64_t key, uint32_t tag)
{
	return hash_bytes(&key, sizeof(key), 0) + tag * UINT32_C(0x9e3779b1);
}

_inline_ void id_table_prefetch(const struct id_table *table, uint32_t hash)
{
	prefetch_item(table->slots, hash & (table->size - 1));
}

/* The slot of the entry, or the free one where it belongs. */
_inline_ struct id_slot *id_table_slot(const struct id_table *table, uint64_t key, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct id_slot *slot = &table->slots[i & (table->size - 1)];

		if ((slot->key == key && slot->hash == hash) || !slot->id)
			return slot;
	}
}

/* The entry's id. If that is 0, the entry is new, and the caller must set it. */
_inline_ uint32_t *id_table_get(struct id_table *table, uint64_t key, uint32_t hash)
{
	struct id_slot *slot = id_table_slot(table, key, hash);

	if (!slot->id) {
		*slot = (struct id_slot){ key, hash, 0 };
		table->len++;
	}
	return &slot->id;
}

#endif
