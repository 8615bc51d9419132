/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Source lines and inlined functions. They come from the DWARF of each image. Only the lines of
 * scripts and of generated code are in the recording.
 */
#ifndef OVPROF_REPORT_NAMES_LINES_H
#define OVPROF_REPORT_NAMES_LINES_H

#include "report/names/images.h"
#include "symbols/dwarf/debug_info.h"

/* Like debug_info_lookup(). The first lookup in an image searches for its DWARF. */
void lines_lookup(struct image_set *set, struct frame frame, source_frames *ret);
/* The name of a @function that lines_lookup() returned as inlined at @frame, or NULL. */
const char *lines_inlined_name(struct image_set *set, struct frame frame,
			       const struct source_function *function);
/* Closes the DWARF of every image, and adds a note for each that was damaged. */
void lines_close(struct image_set *set);

#endif
