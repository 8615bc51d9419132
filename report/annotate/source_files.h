/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds and reads source files, given the paths that they had when they were compiled. */
#ifndef OVPROF_REPORT_ANNOTATE_SOURCE_FILES_H
#define OVPROF_REPORT_ANNOTATE_SOURCE_FILES_H

#include "base/cursor.h"
#include "base/options.h"

struct source_file {
	uint32_t key; /* the path in the debug information */
	char *path;   /* where it was found, or NULL */
	char *text;
	VEC(struct cursor) lines; /* within `text`, byte for byte, without their line ends */
	bool has_nul;
	int64_t written_at;
};

/* Zero it, and then set `directories` and `root`. */
struct source_files {
	const word_list *directories; /* each item is a list, separated by : or , */
	const char *root;	      /* or NULL */
	struct string_pool paths;
	HASH_TABLE(struct source_file) known;
};

void source_files_deinit(struct source_files *files);

/* The result is valid until the next call. */
const struct source_file *source_files_get(struct source_files *files, const char *path);
/* Adds a note for each directory that cannot be searched. */
void source_directories_check(const word_list *lists, struct notes *notes);

#endif
