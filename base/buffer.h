/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A growable byte buffer, for building text or binary data. A zeroed buffer is empty. */
#ifndef OVPROF_BASE_BUFFER_H
#define OVPROF_BASE_BUFFER_H

#include "base/cursor.h"
#include "base/vec.h"

typedef VEC(char) buffer;

void buffer_append(buffer *b, const void *data, size_t len);
void buffer_puts(buffer *b, const char *s);
_printf_(2, 3) void buffer_printf(buffer *b, const char *format, ...);
/* Appends @item to a list, after @separator unless it is the first. */
void buffer_join(buffer *b, const char *separator, const char *item);
/* Returns the contents, NUL-terminated. The NUL does not count in the length. */
char *buffer_string(buffer *b);
/* Like buffer_string(), but the caller takes the memory and @b becomes empty. */
char *buffer_take(buffer *b);

#define MAX_VARINT_SIZE 10

/* Writes unsigned LEB128 to @out, which has room for MAX_VARINT_SIZE bytes. Returns the end. */
_inline_ char *put_varint(char *out, uint64_t value)
{
	/* Stack ids take two or three bytes unpredictably, so handle both without a branch. */
	if (value >= 0x80 && value < BIT(21)) {
		unsigned int third = value >= BIT(14);

		out[0] = (char)(value | 0x80);
		out[1] = (char)((value >> 7 & 0x7f) | third << 7);
		out[2] = (char)(value >> 14);
		return out + 2 + third;
	}
	for (; value >= 0x80; value >>= 7)
		*out++ = (char)(value | 0x80);
	*out++ = (char)value;
	return out;
}

_inline_ uint64_t zigzag(int64_t value)
{
	return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

_inline_ void buffer_varint(buffer *b, uint64_t value)
{
	vec_reserve(b, MAX_VARINT_SIZE);
	b->len = put_varint(b->items + b->len, value) - b->items;
}

_inline_ void buffer_zigzag(buffer *b, int64_t value)
{
	buffer_varint(b, zigzag(value));
}

static inline struct cursor buffer_cursor(const buffer *b)
{
	return cursor_over(b->items, b->len);
}

#endif
