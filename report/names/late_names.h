/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names for code that had none when it was recorded, from files that exist now, such as a debug
 * package that was installed later.
 */
#ifndef OVPROF_REPORT_NAMES_LATE_NAMES_H
#define OVPROF_REPORT_NAMES_LATE_NAMES_H

#include "report/names/images.h"
#include "report/names/symbolizer.h"

/* Searches for the files, on the first call. Returns whether any image has new names. */
bool late_names_search(struct image_set *set);
/* The frame's new name if it has one, and otherwise the name that the recording saved. */
struct named_frame late_names_lookup(struct image_set *set, struct frame frame);

#endif
