/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Splits text into fields, in place. */
#ifndef OVPROF_BASE_TEXT_SPLIT_H
#define OVPROF_BASE_TEXT_SPLIT_H

#include "base/util.h"

/* Cuts white space from both ends, in place. */
char *text_trim(char *s);
/* Cuts the next field off *@rest and trims it. NULL when there are no more. */
char *text_field(char **rest, const char *separators);
const char *path_basename(const char *path);

#endif
