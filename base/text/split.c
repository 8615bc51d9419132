// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/split.h"

#include <ctype.h>
#include <utf8proc.h>

#include "base/text/escape.h"

#define ZERO_WIDTH_SPACE 0x200b
#define WORD_JOINER 0x2060
#define ZERO_WIDTH_NO_BREAK_SPACE 0xfeff

size_t space_length(const char *s)
{
	uint32_t code;
	size_t len = utf8_decode(s, &code);

	if (len < 2)
		return len && isspace((int)code);
	utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
	bool is_space = category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
			category == UTF8PROC_CATEGORY_ZP || code == ZERO_WIDTH_SPACE ||
			code == WORD_JOINER || code == ZERO_WIDTH_NO_BREAK_SPACE;

	return is_space ? len : 0;
}

char *skip_spaces(const char *s)
{
	for (size_t len; (len = space_length(s));)
		s += len;
	return (char *)s;
}

char *text_trim(char *s)
{
	s = skip_spaces(s);
	/* Only the first byte of a character can start a space. */
	for (size_t len = strlen(s), at = len; at-- && len - at <= MAX_UTF8_LENGTH;) {
		if (space_length(s + at) == len - at)
			s[len = at] = '\0';
	}
	return s;
}

char *text_field(char **rest, const char *separators)
{
	char *field = strsep(rest, separators);

	return field ? text_trim(field) : NULL;
}

const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}
