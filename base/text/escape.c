// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/escape.h"

#include <ctype.h>
#include <utf8proc.h>

size_t utf8_decode(const char *s, uint32_t *code_ret)
{
	utf8proc_int32_t code = (uint8_t)*s;
	utf8proc_ssize_t len = code < 0x80 ? 1 :
					     utf8proc_iterate((const uint8_t *)s,
							      (ssize_t)strnlen(s, MAX_UTF8_LENGTH),
							      &code);

	*code_ret = code;
	return MAX(len, 0);
}

bool is_control_character(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void buffer_put_printable(buffer *b, const char *s)
{
	const char *plain = s;

	while (*s) {
		if (*s >= ' ' && *s <= '~') {
			s++;
			continue;
		}
		uint32_t code;
		size_t len = utf8_decode(s, &code);

		if (len && !is_control_character(code)) {
			s += len;
			continue;
		}
		buffer_append(b, plain, s - plain);
		buffer_printf(b, "\\x%02x", (uint8_t)*s);
		plain = ++s;
	}
	buffer_append(b, plain, s - plain);
}

char *text_printable(const char *s)
{
	buffer b = {};

	buffer_put_printable(&b, s);
	return buffer_take(&b);
}

void buffer_put_shell_word(buffer *b, const char *s)
{
	const char *plain = s;

	while (isalnum((uint8_t)*plain) || (*plain && strchr("%+,-./:=@_", *plain)))
		plain++;
	if (*s && !*plain) {
		buffer_puts(b, s);
		return;
	}
	buffer_puts(b, "'");
	for (; *s; s++)
		buffer_append(b, *s == '\'' ? "'\\''" : s, *s == '\'' ? 4 : 1);
	buffer_puts(b, "'");
}

void buffer_put_url_part(buffer *b, const char *s)
{
	for (; *s; s++)
		buffer_printf(b, isalnum((uint8_t)*s) || *s == '/' ? "%c" : "%%%02x", (uint8_t)*s);
}
