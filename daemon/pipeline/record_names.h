/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives places their names, on the store thread, and saves those names in the recording. */
#ifndef OVPROF_DAEMON_PIPELINE_RECORD_NAMES_H
#define OVPROF_DAEMON_PIPELINE_RECORD_NAMES_H

#include "daemon/pipeline/batch.h"
#include "store/write/writer.h"

/* The store thread's state for one image of the open segment. */
struct image_names {
	struct image_symbols *symbols;
	bool is_loaded; /* if not, the symbols were not read in time, and must not be used */
	struct namer early_namer; /* for a module that is not loaded yet */
	/* Ids in the store, or 0. */
	uint32_t row;
	uint32_t unnamed_rows[UNNAMED_COUNT];
	VEC(uint32_t) function_rows; /* by position in the symtab */
};

/* A zeroed one has no images. */
struct record_names {
	struct store_writer *store;
	VEC(struct image_names) images; /* by position in the segment */
};

/* Forgets the images. Call it when a segment ends. */
void record_names_clear(struct record_names *names);
/* Takes the reference to @symbols. */
void record_names_add_image(struct record_names *names, struct image_symbols *symbols,
			    bool is_loaded);

/* The function at @place, or NULL. *@address_ret is the address that its frame gets. */
const struct symbol *record_names_symbol(const struct record_names *names,
					 const struct batch_place *place, uint64_t *address_ret);
/* For these two, the bodies of @batch must have their rows. */
struct frame record_names_frame(struct record_names *names, const struct batch *batch,
				const struct batch_place *place);
void record_names_rename(struct record_names *names, const struct batch *batch,
			 const struct batch_place *place);

#endif
