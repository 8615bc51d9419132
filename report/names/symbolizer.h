/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds what the files on this machine know about a recording's code: names for code that had none
 * when it was recorded, source lines, and inlined functions. Without such files, frames have the
 * names that the recording saved.
 */
#ifndef OVPROF_REPORT_NAMES_SYMBOLIZER_H
#define OVPROF_REPORT_NAMES_SYMBOLIZER_H

#include "store/recording.h"
#include "symbols/dwarf/debug_info.h"

struct symbolizer;

/*
 * Fails if a file in @options is not the one that ran. The arguments must outlive the symbolizer.
 */
struct error *symbolizer_create(struct recording *recording, const struct symbol_options *options,
				struct notes *notes, struct symbolizer **ret);
void symbolizer_destroy(struct symbolizer *s);

/*
 * Whether any frame may get a name other than its saved one. The stored totals cannot be used then.
 */
bool symbolizer_renames(struct symbolizer *s);

struct named_frame {
	const char *name; /* or NULL; valid as long as the symbolizer is */
	enum unnamed unnamed;
	uint64_t address;     /* the link-time address, if the file was found */
	uint64_t start, size; /* the function's bounds, or 0 if they are unknown */
};

struct named_frame symbolizer_name(struct symbolizer *s, struct frame frame);
/* For names that will meet those of other recordings. See report/names/builds.h. */
void symbolizer_name_every_build(struct symbolizer *s);
/* Like debug_info_lookup(). The result is valid until the next call. */
const source_frames *symbolizer_source(struct symbolizer *s, struct frame frame);
/* The name of a @function that symbolizer_source() returned as inlined at @frame, or NULL. */
const char *symbolizer_inlined_name(struct symbolizer *s, struct frame frame,
				    const struct source_function *function);

/* The link-time address at which the file of @frame's image starts, if that file can be found. */
bool symbolizer_file_base(struct symbolizer *s, struct frame frame, uint64_t *ret);

/* Like recording_code(), for the function of @frame. */
struct saved_code symbolizer_saved_code(struct symbolizer *s, struct frame frame, buffer *memory);

/* What a caller needs to search for other files of the image that a frame is in. */
struct image_files {
	const struct image_info *info;
	const struct finder *finder;
	struct wanted_image wanted;
};

struct image_files symbolizer_files(const struct symbolizer *s, struct frame frame);

#endif
