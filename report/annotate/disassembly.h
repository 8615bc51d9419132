/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Disassembles a function, from a file that is verified to be the one that ran, or from its saved
 * code. */
#ifndef OVPROF_REPORT_ANNOTATE_DISASSEMBLY_H
#define OVPROF_REPORT_ANNOTATE_DISASSEMBLY_H

#include "report/names/symbolizer.h"
#include "symbols/disassembler.h"

/* A zeroed struct is empty. */
struct disassembly {
	instruction_list
		instructions; /* at the addresses that reports show, with their targets named */
	struct arena texts;
	int64_t built_at; /* when the file was last written, or 0 */
};

/* The files that have been read, by image. A zeroed table is empty. */
typedef HASH_TABLE(struct {
	const struct image_info *key;
	struct code_file *file;
}) code_files;

void code_files_deinit(code_files *files);

/* Returns the reason if there is no disassembly. @frame is any frame within @function. */
struct error *disassembly_load(code_files *files, struct symbolizer *symbolizer, struct frame frame,
			       const struct named_frame *function, struct disassembly *ret);
void disassembly_deinit(struct disassembly *code);

#endif
