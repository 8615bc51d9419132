/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Escapes untrusted text for a terminal, a shell or a URL. */
#ifndef OVPROF_BASE_TEXT_ESCAPE_H
#define OVPROF_BASE_TEXT_ESCAPE_H

#include "base/buffer.h"

#define MAX_UTF8_LENGTH 4

/* The length of the valid UTF-8 character at @s, or 0 if there is none. */
size_t utf8_decode(const char *s, uint32_t *code_ret);
/* Whether this character controls a terminal or changes the direction of text. */
bool is_control_character(uint32_t code);

/* Appends @s with each byte of control characters and of invalid UTF-8 spelled as \xNN. */
void buffer_put_printable(buffer *b, const char *s);
char *text_printable(const char *s);
/* Appends @s, in quotes if a shell would need them. */
void buffer_put_shell_word(buffer *b, const char *s);
/* Appends @s with all but letters, digits and slashes spelled as %NN. */
void buffer_put_url_part(buffer *b, const char *s);

#endif
