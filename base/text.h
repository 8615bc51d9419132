/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text for people: made safe for a terminal, measured, and matched against what they meant. */
#ifndef OVPROF_BASE_TEXT_H
#define OVPROF_BASE_TEXT_H

#include "base/buffer.h"

/* The length of the valid UTF-8 character at @s, or 0 if there is none. */
size_t utf8_decode(const char *s, uint32_t *code_ret);
/* Whether a terminal would act on this character, or reorder text for it. */
bool is_control_character(uint32_t code);

/* Appends @s with each byte of control characters and of invalid UTF-8 spelled as \xNN. */
void buffer_put_printable(buffer *b, const char *s);
char *text_printable(const char *s);
/* Appends @s, in quotes if a shell would need them. */
void buffer_put_shell_word(buffer *b, const char *s);
/* Appends @s with all but letters, digits and slashes spelled as %NN. */
void buffer_put_url_part(buffer *b, const char *s);
/* The terminal columns that printable text takes. */
size_t text_width(const char *s);
/* Cuts printable text to @width columns in place, by putting ".." for its middle. */
void text_shorten(char *s, size_t width);
/* Likewise, by dropping its end. */
void text_cut(char *s, size_t width);

/* Cuts white space from both ends, in place. */
char *text_trim(char *s);
/* Drops a byte order mark and NULs, and makes UTF-16 UTF-8, CRLF or CR LF, and no-break spaces
 * plain. */
void text_normalize(buffer *text);
/* Cuts the next field off *@rest and trims it. NULL when there are no more. */
char *text_field(char **rest, const char *separators);
const char *path_basename(const char *path);

/* Short texts by value, to be used within the expression that makes them: f(x).text. */
struct short_text {
	char text[48];
};

/* 1,234,567 */
struct short_text format_count(uint64_t count);
/* Likewise, but a small number keeps its fraction: 0.1234, 12.34, 1,234 */
struct short_text format_amount(double amount);
/* 12.34% */
struct short_text format_percent(double percent);
/* 1.5 MiB */
struct short_text format_size(uint64_t bytes);
/* 250 ms, 2.50 s, 3 min 20 s */
struct short_text format_duration(int64_t ns);
/* 2026-01-31 14:05:09, in local time. */
struct short_text format_time(int64_t wall_ns);

/* Collects the few candidates that are nearest to a mistyped word. */
struct suggestions {
	const char *word;
	struct suggestion {
		char text[96];
		size_t distance;
	} best[3];
	size_t count;
};

void suggestions_offer(struct suggestions *s, const char *candidate);
/* "Did you mean a, b or c? ", or "" if nothing was near. The caller frees it. */
char *suggestions_text(const struct suggestions *s);

#endif
