/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interpreted code of a machine's processes, by the ids that script frames use. Each source
 * file is an image, which owns its functions. Code is forgotten when it has not been described for
 * a while.
 */
#ifndef OVPROF_DAEMON_MACHINE_SCRIPTS_H
#define OVPROF_DAEMON_MACHINE_SCRIPTS_H

#include "daemon/images/image.h"
#include "daemon/python/code.h"
#include "daemon/stream/script_frame.h"

/* A zeroed one is empty. */
struct scripts {
	HASH_TABLE(struct known_code {
		uint64_t key;
		struct image *image;
		const struct symbol *function; /* its `start` and `size` are in lines */
		line_ranges lines;
		int64_t described_at;
	}) codes;
	HASH_TABLE(struct {
		uint64_t key; /* a hash of the path */
		struct image *image;
	}) files;
	size_t memory; /* of the codes, roughly */
	size_t waste;  /* of forgotten code, whose functions the images may still hold */
};

void scripts_deinit(struct scripts *scripts);
/* @description starts with a struct python_code. */
void scripts_add(struct scripts *scripts, struct cursor description, int64_t time);
/* Returns false if the frame's code is not known. */
bool scripts_find(const struct scripts *scripts, struct script_frame frame, struct place *ret);
void scripts_trim(struct scripts *scripts, int64_t time);

#endif
