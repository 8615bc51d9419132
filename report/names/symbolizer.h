/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What files at hand add to a recording: names for code that had none when it was recorded, and
 * lines and inlined functions. With no such file, the saved names stand.
 */
#ifndef OVPROF_REPORT_NAMES_SYMBOLIZER_H
#define OVPROF_REPORT_NAMES_SYMBOLIZER_H

#include "store/recording.h"
#include "symbols/dwarf/debug_info.h"

struct symbolizer;

/* Fails if a kernel or a Xen that was given is another. The arguments must outlive it. */
struct error *symbolizer_create(struct recording *recording, const struct symbol_options *options,
				struct notes *notes, struct symbolizer **ret);
void symbolizer_destroy(struct symbolizer *s);

/* Whether some frame may be named otherwise than the recording has it, so totals will not do. */
bool symbolizer_renames(struct symbolizer *s);

struct named_frame {
	const char *name; /* or NULL; it lasts as long as the symbolizer */
	enum unnamed unnamed;
	uint64_t address;     /* link-time, if the file has turned up */
	uint64_t start, size; /* of its function, likewise; 0 if they are not known */
};

struct named_frame symbolizer_name(struct symbolizer *s, struct frame frame);
/* As debug_info_lookup(). The result lasts until the next call. */
const source_frames *symbolizer_source(struct symbolizer *s, struct frame frame);

/* What it takes to look for more of the image that a frame is in. */
struct image_files {
	const struct image_info *info;
	const struct finder *finder;
	struct wanted_image wanted;
};

struct image_files symbolizer_files(const struct symbolizer *s, struct frame frame);

#endif
