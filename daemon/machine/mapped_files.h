/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From a map record to an image. The file is opened at once, while the process that mapped it can
 * still lead to it, and is accepted only if it is proven to be the one that was mapped.
 */
#ifndef OVPROF_DAEMON_MACHINE_MAPPED_FILES_H
#define OVPROF_DAEMON_MACHINE_MAPPED_FILES_H

#include "daemon/machine/image.h"
#include "daemon/stream/record.h"

struct mapped_file {
	struct mapped_file_key {
		uint64_t device, inode, generation;
		uint64_t names; /* a hash of the path and the build id */
	} key;
	struct image *image;
};

struct mapped_files {
	const struct origin *origin;
	const struct finder *finder;
	HASH_TABLE(struct mapped_file) known;
};

void mapped_files_deinit(struct mapped_files *files);
/* The image of @map, which the cache holds a reference to, or NULL for anonymous memory. */
struct image *mapped_files_get(struct mapped_files *files, const struct map_record *map,
			       int64_t time);
/* Closes the files that nothing else refers to. */
void mapped_files_trim(struct mapped_files *files);

#endif
