/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source files by the paths that debug information gives, wherever they are now. */
#ifndef OVPROF_REPORT_ANNOTATE_SOURCE_FILES_H
#define OVPROF_REPORT_ANNOTATE_SOURCE_FILES_H

#include "base/cursor.h"
#include "base/options.h"

struct source_file {
	uint32_t key; /* its path as it was */
	char *path;   /* where it was found, or NULL */
	char *text;
	VEC(struct cursor) lines; /* within `text`, byte for byte, without their line ends */
	bool has_nul;
	int64_t written_at;
};

/* Zero it, then set the first two. */
struct source_files {
	const word_list *directories; /* lists of them */
	const char *root;	      /* or NULL */
	struct string_pool paths;
	HASH_TABLE(struct source_file) known;
};

void source_files_deinit(struct source_files *files);

/* It lasts until the next call. */
const struct source_file *source_files_get(struct source_files *files, const char *path);
/* Notes those that cannot be searched. */
void source_directories_check(const word_list *lists, struct notes *notes);

#endif
