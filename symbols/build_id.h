/* SPDX-License-Identifier: GPL-2.0-or-later */
/* GNU build ids, as hex strings. An empty string means that there is no build id. */
#ifndef OVPROF_SYMBOLS_BUILD_ID_H
#define OVPROF_SYMBOLS_BUILD_ID_H

#include "base/cursor.h"

#define BUILD_ID_MAX_BYTES 64

struct build_id {
	char hex[2 * BUILD_ID_MAX_BYTES + 1];
};

struct build_id build_id_from_bytes(const void *bytes, size_t len);
/* From a sequence of ELF notes. */
struct build_id build_id_from_notes(struct cursor notes);
/* From a file of notes, such as /sys/kernel/notes. */
struct build_id build_id_from_notes_file(const char *path);
/* Whether @hex is a well-formed build id, and therefore safe to use in a path. */
bool build_id_valid(const char *hex);
/* Whether both are known and the same. Older perf pads short ids with zeros. */
bool build_id_equal(const char *a, const char *b);

#endif
