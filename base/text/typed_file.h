/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the files that people type or export, such as configuration files and tables. They must be
 * UTF-8, and may have a byte order mark and any kind of line end.
 */
#ifndef OVPROF_BASE_TEXT_TYPED_FILE_H
#define OVPROF_BASE_TEXT_TYPED_FILE_H

#include "base/buffer.h"
#include "base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SAVE_AS_UTF8 "Save the file as UTF-8."

/*
 * Removes a leading byte order mark and turns CRLF and CR into LF, in place. Fails with the line
 * number if @text has a NUL or is not valid UTF-8.
 */
struct error *text_normalize(buffer *text);
/* Reads the file into an empty @ret, and applies text_normalize(). */
struct error *read_text_file(const char *path, uint64_t limit, buffer *ret);

/*
 * The value in @text, which is what follows the = of a setting: the part within quotes, or else the
 * trimmed text without a trailing # comment. Only such a comment may follow a closing quote.
 * Changes @text in place.
 */
struct error *setting_value(char *text, char **ret);

#endif
