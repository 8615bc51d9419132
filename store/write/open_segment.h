/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The segment that is being written: its chunks and totals, and the ids that it has given out. */
#ifndef OVPROF_STORE_WRITE_OPEN_SEGMENT_H
#define OVPROF_STORE_WRITE_OPEN_SEGMENT_H

#include "store/totals.h"
#include "store/write/provisional.h"

struct stored_process {
	struct {
		uint32_t domain, generation, name, command;
		int32_t pid;
	} key;
	uint32_t id;
};

struct process_by_id {
	uint32_t key;
	uint32_t domain, name;
};

struct stored_function {
	struct {
		uint64_t start, size, name_hash;
		uint32_t image, unnamed;
		uint64_t code;
	} key;
	uint32_t id;
};

/* A zeroed segment is empty. Its owner inserts its row, and sets `id`. */
struct open_segment {
	int64_t id; /* or 0 */
	int64_t last_chunk;
	int64_t last_time;
	uint64_t bytes;	    /* of its chunks, and of its processes' arguments */
	uint64_t code_size; /* of the saved code that it has added */
	size_t chunks_since_totals;
	bool has_totals;
	buffer dictionary_blob, data_blob;
	struct dictionary_base base;
	struct string_pool names;
	HASH_TABLE(struct stored_process) processes;
	HASH_TABLE(struct process_by_id) processes_by_id;
	HASH_TABLE(struct { uint32_t key; })
	loaded_images; /* all of whose functions are in `functions` */
	HASH_TABLE(struct stored_function) functions;
	struct totals totals;
};

void open_segment_deinit(struct open_segment *segment);

/* These work within the caller's transaction. Functions outlast the segment, and need no `id`. */
uint32_t open_segment_add_function(struct open_segment *segment, struct sql *sql,
				   const struct provisional_functions *provisional, uint32_t image,
				   const struct function_info *function);
uint32_t open_segment_add_code(struct open_segment *segment, struct sql *sql,
			       const struct saved_code *code);
uint32_t open_segment_add_process(struct open_segment *segment, struct sql *sql, uint32_t domain,
				  const struct process_info *process);
void open_segment_add_chunk(struct open_segment *segment, struct sql *sql,
			    struct chunk_codec *codec, const struct dictionary *added,
			    const struct samples *samples);
void open_segment_write_totals(struct open_segment *segment, struct sql *sql, bool sealed);

bool open_segment_totals_are_due(const struct open_segment *segment);
/* Roughly how many bytes of the file the segment takes. */
uint64_t open_segment_size(const struct open_segment *segment);

#endif
