/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From a map record to an image. The loader opens the file at once, while the process that mapped
 * it can still lead to it. Until then the mapping has a placeholder image.
 */
#ifndef OVPROF_DAEMON_MACHINE_MAPPED_FILES_H
#define OVPROF_DAEMON_MACHINE_MAPPED_FILES_H

#include "daemon/images/image.h"
#include "daemon/stream/record.h"

/* What a loader thread needs to open a mapped file. */
struct file_request {
	struct origin origin;
	struct map_record map;
	int64_t time; /* of the record */
	/*
	 * Set if the file was accepted only because the process still had a mapping there at this
	 * time. The file is then rejected if a later record has replaced that mapping.
	 */
	int64_t seen_mapped_at;
};

/* Gives @identity its file, or the reason why it has none. */
typedef void open_file_fn(struct file_request *request, const struct finder *finder,
			  struct image_identity *identity);

struct mapped_file {
	struct mapped_file_key {
		uint64_t device, inode, generation;
		uint64_t names; /* a hash of the path and the build id */
	} key;
	struct image *image; /* or NULL, before it is first opened */
	/*
	 * The mappings that wait for it, oldest first. Only the first has been given to the loader.
	 */
	VEC(struct open_job *) waiting;
};

struct mapped_files {
	const struct origin *origin;
	struct loader *loader;
	open_file_fn *open;
	bool can_change; /* while they are being recorded */

	HASH_TABLE(struct mapped_file) known;
	size_t after_trim;
	/* Where the waiting mappings are, and when something was last mapped there. */
	HASH_TABLE(struct {
		struct {
			uint64_t pid, start;
		} key;
		unsigned int waiting;
		int64_t last_mapped;
	}) addresses;
};

void mapped_files_deinit(struct mapped_files *files);
/*
 * Returns a reference to the image of @map, or NULL for anonymous memory, and the offset in that
 * image.
 */
struct image *mapped_files_get(struct mapped_files *files, const struct map_record *map,
			       int64_t time, uint64_t *offset_ret);
/* Closes the files that nothing else refers to. */
void mapped_files_trim(struct mapped_files *files);
/* How many images may be in use before the recorder runs short of descriptors. */
size_t mapped_files_limit(unsigned int nr_lanes);

#endif
