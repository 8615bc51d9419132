/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the files that people type or export: configuration files and tables. */
#ifndef OVPROF_BASE_TEXT_TYPED_FILE_H
#define OVPROF_BASE_TEXT_TYPED_FILE_H

#include "base/buffer.h"
#include "base/error.h"

/* Drops a byte order mark and NULs, and makes UTF-16 UTF-8, CRLF or CR LF, and no-break spaces
 * plain. */
void text_normalize(buffer *text);
/* Reads a file that a person saved, as UTF-8 with LF line ends and no byte order mark. */
struct error *read_text_file(const char *path, uint64_t limit, buffer *ret);

#endif
