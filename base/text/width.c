// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/width.h"

#include <utf8proc.h>

#include "base/text/escape.h"

/* Steps over one character and returns its width. Unlike wcwidth(), this ignores the locale. */
static size_t next_width(const char **s)
{
	uint32_t code;
	size_t len = utf8_decode(*s, &code);

	*s += len ?: 1;
	return len > 1 ? utf8proc_charwidth((utf8proc_int32_t)code) : 1;
}

size_t text_width(const char *s)
{
	size_t width = 0;

	while (s[width] && (uint8_t)s[width] < 0x80)
		width++;
	for (s += width; *s;)
		width += next_width(&s);
	return width;
}

void text_shorten(char *s, size_t width)
{
	size_t left = text_width(s);

	width = MAX(width, strlen(".."));
	if (left <= width)
		return;
	/* The end of a C++ name or a path says more than its start. */
	size_t head_width = 0;
	const char *head = s;

	while (head_width < (width - 2) / 3)
		head_width += next_width(&head);
	const char *tail = head;

	while (left + 2 > width)
		left -= next_width(&tail);
	memmove(s + (head - s) + 2, tail, strlen(tail) + 1);
	memset(s + (head - s), '.', 2);
}

void text_cut(char *s, size_t width)
{
	for (size_t len = strnlen(s, 4 * width + 4); text_width(s) > width; s[len] = '\0') {
		do
			len--;
		while (len && (s[len] & 0xc0) == 0x80);
	}
}
