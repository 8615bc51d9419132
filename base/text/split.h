/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Splits text into fields, in place. */
#ifndef OVPROF_BASE_TEXT_SPLIT_H
#define OVPROF_BASE_TEXT_SPLIT_H

#include "base/util.h"

/*
 * The length in bytes of the white-space character at @s, or 0. Unicode's spaces count too, such as
 * the no-break space that comes along when text is pasted from a web page.
 */
size_t space_length(const char *s);
/* Returns the first character of @s that is not white space. */
char *skip_spaces(const char *s);
/* Removes white space from both ends, in place. */
char *text_trim(char *s);
/* Cuts the next field off *@rest and trims it. NULL when there are no more. */
char *text_field(char **rest, const char *separators);
const char *path_basename(const char *path);

#endif
