/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The hash table. It is a VEC of items with an index over them, so items stay in insertion order
 * and an item's position can be used as a dense id. A zeroed table is empty.
 *
 * An item's first member is called `key`. Keys are compared as bytes, so they must have no padding.
 */
#ifndef OVPROF_BASE_HASH_TABLE_H
#define OVPROF_BASE_HASH_TABLE_H

#include "base/vec.h"

struct hash_slot {
	uint32_t hash;
	uint32_t position; /* of the item, plus one; 0 if the slot is free */
};

/* Open addressing with linear probing, at most half full. */
struct hash_index {
	struct hash_slot *slots;
	size_t size;
};

_inline_ uint64_t hash_bytes(const void *data, size_t len, uint64_t hash)
{
	for (size_t at = 0; at < len; at += 8) {
		uint64_t word = 0;

		if (len - at >= 8)
			memcpy(&word, (const char *)data + at, 8);
		else
			memcpy(&word, (const char *)data + at, len - at);
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

void hash_index_grow(struct hash_index *index);
/* Frees @slot. Slots after it may move. */
void hash_index_remove(struct hash_index *index, struct hash_slot *slot);

/* Makes room for one item beyond @len. */
_inline_ void hash_index_reserve(struct hash_index *index, size_t len)
{
	if (2 * (len + 1) > index->size)
		hash_index_grow(index);
}

/* The slot of the item for which @matches holds, or the free slot where it belongs. */
#define hash_index_probe(index, hash_value, at, matches)                          \
	({                                                                        \
		size_t mask_ = (index)->size - 1, i_ = (hash_value)&mask_;        \
		for (; (index)->slots[i_].position; i_ = (i_ + 1) & mask_) {      \
			size_t at = (index)->slots[i_].position - 1;              \
			if ((index)->slots[i_].hash == (hash_value) && (matches)) \
				break;                                            \
		}                                                                 \
		&(index)->slots[i_];                                              \
	})

#define HASH_TABLE(...)                  \
	struct {                         \
		__VA_ARGS__ *items;      \
		size_t len, cap;         \
		struct hash_index index; \
	}

#define hash_of_key_(key) ((uint32_t)hash_bytes(&(key), sizeof(key), 0))
#define hash_slot_of_(t, wanted, hash)           \
	hash_index_probe(&(t)->index, hash, at_, \
			 memcmp(&(t)->items[at_].key, &(wanted), sizeof(wanted)) == 0)

/* Starts to fetch the slot of @key, which is a variable. */
#define hash_prefetch(t, key) \
	prefetch_item((t)->index.slots, hash_of_key_(key) & ((t)->index.size - 1))

/* The item with this key, or NULL. */
#define hash_find(t, ...)                                                                 \
	({                                                                                \
		typeof((t)->items->key) key_ = __VA_ARGS__;                               \
		uint32_t hash_ = hash_of_key_(key_);                                      \
		uint32_t found_ = (t)->len ? hash_slot_of_(t, key_, hash_)->position : 0; \
		found_ ? &(t)->items[found_ - 1] : NULL;                                  \
	})

/* The item with this key, added with its other members zeroed if there was none. */
#define hash_get(t, ...)                                                 \
	({                                                               \
		typeof((t)->items->key) key_ = __VA_ARGS__;              \
		uint32_t hash_ = hash_of_key_(key_);                     \
		hash_index_reserve(&(t)->index, (t)->len);               \
		struct hash_slot *slot_ = hash_slot_of_(t, key_, hash_); \
		if (!slot_->position) {                                  \
			vec_push(t, { .key = key_ });                    \
			*slot_ = (struct hash_slot){ hash_, (t)->len };  \
		}                                                        \
		&(t)->items[slot_->position - 1];                        \
	})

/* The position of the item with this key, added if there was none. */
#define hash_intern(t, ...)                                              \
	({                                                               \
		typeof((t)->items) interned_ = hash_get(t, __VA_ARGS__); \
		(uint32_t)(interned_ - (t)->items);                      \
	})

/* Removes @item. The last item takes its position. */
#define hash_remove(t, item)                                                    \
	do {                                                                    \
		typeof((t)->items) gone_ = (item), last_ = vec_last(t);         \
		uint32_t hash_ = hash_of_key_(last_->key);                      \
		struct hash_slot *moved_ = hash_slot_of_(t, last_->key, hash_); \
		hash_ = hash_of_key_(gone_->key);                               \
		struct hash_slot *freed_ = hash_slot_of_(t, gone_->key, hash_); \
		moved_->position = freed_->position;                            \
		hash_index_remove(&(t)->index, freed_);                         \
		*gone_ = *last_;                                                \
		(t)->len--;                                                     \
	} while (0)

#define hash_deinit(t)                              \
	do {                                        \
		vec_deinit(t);                      \
		free((t)->index.slots);             \
		(t)->index = (struct hash_index){}; \
	} while (0)

#endif
