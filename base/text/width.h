/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Measures text in terminal columns, and shortens it to fit. */
#ifndef OVPROF_BASE_TEXT_WIDTH_H
#define OVPROF_BASE_TEXT_WIDTH_H

#include "base/util.h"

/* The terminal columns that printable text takes. */
size_t text_width(const char *s);
/* Shortens printable text to @width columns in place, by replacing its middle with "..". */
void text_shorten(char *s, size_t width);
/* Shortens printable text to @width columns in place, by dropping its end. */
void text_cut(char *s, size_t width);

#endif
