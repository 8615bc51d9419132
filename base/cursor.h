/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A bounds-checked reader for bytes that come from outside ovprof. A read past the end returns zero
 * and sets `bad`. That flag stays set, so a parser can read a whole structure and check it once.
 */
#ifndef OVPROF_BASE_CURSOR_H
#define OVPROF_BASE_CURSOR_H

#include "base/util.h"

struct cursor {
	const uint8_t *data;
	size_t size;
	size_t at;
	bool big_endian;
	bool bad;
};

#define HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* A little-endian cursor. */
static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .data = data, .size = data ? size : 0 };
}

/* A cursor in this machine's byte order. */
static inline struct cursor cursor_native(const void *data, size_t size)
{
	return (struct cursor){ data, data ? size : 0, .big_endian = HOST_BIG_ENDIAN };
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->size - c->at;
}

static inline void cursor_fail(struct cursor *c)
{
	c->at = c->size;
	c->bad = true;
}

/* A copy of @c at another position. */
static inline struct cursor cursor_at(struct cursor c, uint64_t at)
{
	if (at <= c.size)
		c.at = at;
	else
		cursor_fail(&c);
	return c;
}

/* Steps over @len bytes and returns them, or NULL. */
_inline_ const void *cursor_bytes(struct cursor *c, uint64_t len)
{
	if (len > cursor_left(c) || !c->data) {
		if (len)
			cursor_fail(c);
		return NULL;
	}
	c->at += len;
	return c->data + c->at - len;
}

/* Skips @count items of @size bytes, and returns a cursor over the skipped items. */
static inline struct cursor cursor_array(struct cursor *c, uint64_t count, uint64_t size)
{
	uint64_t len;

	if (__builtin_mul_overflow(count, size, &len))
		len = UINT64_MAX;
	struct cursor part = cursor_over(cursor_bytes(c, len), len);

	part.big_endian = c->big_endian;
	part.bad = c->bad;
	return part;
}

static inline struct cursor cursor_slice(struct cursor *c, uint64_t len)
{
	return cursor_array(c, len, 1);
}

static inline void cursor_align(struct cursor *c, size_t alignment)
{
	cursor_bytes(c, align_up(c->at, alignment) - c->at);
}

/* An unsigned integer of 1 to 8 bytes. */
_inline_ uint64_t cursor_uint(struct cursor *c, size_t size)
{
	const void *bytes = cursor_bytes(c, size);
	uint64_t value = 0;

	if (!bytes)
		return 0;
	memcpy(&value, bytes, size);
	if (c->big_endian != HOST_BIG_ENDIAN)
		value = __builtin_bswap64(value);
	return c->big_endian ? value >> (64 - 8 * size) : value;
}

_inline_ uint8_t cursor_u8(struct cursor *c)
{
	return cursor_uint(c, 1);
}

_inline_ uint16_t cursor_u16(struct cursor *c)
{
	return cursor_uint(c, 2);
}

_inline_ uint32_t cursor_u32(struct cursor *c)
{
	return cursor_uint(c, 4);
}

_inline_ uint64_t cursor_u64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

/* Unsigned LEB128. */
_inline_ uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && c->at < c->size; shift += 7) {
		uint8_t byte = c->data[c->at++];

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor_fail(c);
	return 0;
}

/* Signed LEB128. */
static inline int64_t cursor_sleb128(struct cursor *c)
{
	size_t start = c->at;
	uint64_t value = cursor_varint(c), bits = 7 * (c->at - start);

	if (bits && bits < 64 && (value & BIT(bits - 1)))
		value |= ~(BIT(bits) - 1);
	return (int64_t)value;
}

/* A zigzag-encoded signed varint, as in protobuf. */
_inline_ int64_t cursor_zigzag(struct cursor *c)
{
	uint64_t value = cursor_varint(c);

	return (int64_t)((value >> 1) ^ -(value & 1));
}

/* A NUL-terminated string. If the data ends first, this sets `bad` and returns "". */
static inline const char *cursor_string(struct cursor *c)
{
	const uint8_t *end = cursor_left(c) ? memchr(c->data + c->at, 0, cursor_left(c)) : NULL;

	if (!end) {
		cursor_fail(c);
		return "";
	}
	return (const char *)cursor_bytes(c, end - (c->data + c->at) + 1) ?: "";
}

#endif
