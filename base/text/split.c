// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/split.h"

#include <ctype.h>

char *text_trim(char *s)
{
	while (isspace((uint8_t)*s))
		s++;
	for (size_t len = strlen(s); len && isspace((uint8_t)s[len - 1]); len--)
		s[len - 1] = '\0';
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
