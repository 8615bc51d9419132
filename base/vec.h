/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The growable array. A zeroed array is empty, and adding an item may move the others. The macros
 * evaluate the array argument more than once.
 */
#ifndef OVPROF_BASE_VEC_H
#define OVPROF_BASE_VEC_H

#include "base/util.h"

#define VEC(...)                    \
	struct {                    \
		__VA_ARGS__ *items; \
		size_t len, cap;    \
	}

/* Returns @items with room for at least @need. */
__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *cap, size_t need,
						size_t item_size);

#define vec_reserve(v, more)                                                            \
	do {                                                                            \
		if (!(v)->items || (v)->len + (more) > (v)->cap)                        \
			(v)->items = vec_grow((v)->items, &(v)->cap, (v)->len + (more), \
					      sizeof(*(v)->items));                     \
	} while (0)

/* Appends a value, and returns a pointer to it. */
#define vec_push(v, ...)                                   \
	({                                                 \
		typeof(*(v)->items) pushed_ = __VA_ARGS__; \
		vec_reserve(v, 1);                         \
		(v)->items[(v)->len] = pushed_;            \
		&(v)->items[(v)->len++];                   \
	})

/* Appends zeroed items until there are at least @count. */
#define vec_extend_to(v, count)                                            \
	do {                                                               \
		size_t count_ = (count);                                   \
		if (count_ > (v)->len) {                                   \
			vec_reserve(v, count_ - (v)->len);                 \
			memset((v)->items + (v)->len, 0,                   \
			       (count_ - (v)->len) * sizeof(*(v)->items)); \
			(v)->len = count_;                                 \
		}                                                          \
	} while (0)

/* These two keep the order of the other items. */
#define vec_insert(v, position, ...)                                       \
	do {                                                               \
		size_t at_ = (position);                                   \
		typeof(*(v)->items) inserted_ = *vec_push(v, __VA_ARGS__); \
		memmove((v)->items + at_ + 1, (v)->items + at_,            \
			((v)->len - 1 - at_) * sizeof(inserted_));         \
		(v)->items[at_] = inserted_;                               \
	} while (0)

#define vec_remove(v, position)                                    \
	do {                                                       \
		size_t at_ = (position);                           \
		memmove((v)->items + at_, (v)->items + at_ + 1,    \
			(--(v)->len - at_) * sizeof(*(v)->items)); \
	} while (0)

/* @items may be NULL. */
#define prefetch_item(items, position) ((items) ? __builtin_prefetch(&(items)[position]) : (void)0)

#define vec_last(v) (&(v)->items[(v)->len - 1])
#define vec_for_each(p, v) \
	for (typeof(*(v)->items) *p = (v)->items; p && p < (v)->items + (v)->len; p++)

#define vec_sort(v, compare)                                                       \
	do {                                                                       \
		if ((v)->len > 1)                                                  \
			qsort((v)->items, (v)->len, sizeof(*(v)->items), compare); \
	} while (0)

/*
 * A stable radix sort of items that start with a uint64_t. On large arrays it beats qsort
 * severalfold.
 */
#define vec_sort_by_address(v) sort_by_address((v)->items, (v)->len, sizeof(*(v)->items))
void sort_by_address(void *items, size_t count, size_t size);

/* For an array sorted by @member. Returns the number of items whose @member is at most @value. */
#define vec_rank(v, member, value)                                                            \
	({                                                                                    \
		size_t low_ = 0, left_ = (v)->len;                                            \
		/* No branch depends on the data, as half of them would be mispredicted. */   \
		for (; left_ > 1; left_ -= left_ / 2) {                                       \
			__builtin_prefetch(&(v)->items[low_ + left_ / 4]);                    \
			__builtin_prefetch(&(v)->items[low_ + left_ / 2 + left_ / 4]);        \
			low_ += left_ / 2 * ((v)->items[low_ + left_ / 2].member <= (value)); \
		}                                                                             \
		low_ + (left_ && (v)->items[low_].member <= (value));                         \
	})

/*
 * For an array of sorted, disjoint [start, end) ranges. Returns the range that holds @address, or
 * NULL.
 */
#define vec_find_range(v, address)                                                            \
	({                                                                                    \
		size_t rank_ = vec_rank(v, start, address);                                   \
		rank_ > 0 && (address) < (v)->items[rank_ - 1].end ? &(v)->items[rank_ - 1] : \
								     NULL;                    \
	})

#define vec_deinit(v)                    \
	do {                             \
		free((v)->items);        \
		(v)->items = NULL;       \
		(v)->len = (v)->cap = 0; \
	} while (0)

/* Frees a local VEC of any type. This works because `items` is the first member. */
#define _cleanup_vec_ _cleanup_free_

/* Strings that the list owns. */
typedef VEC(char *) string_list;
void string_list_deinit(string_list *list);
#define _cleanup_strings_ _cleanup_(string_list_deinit)

#endif
