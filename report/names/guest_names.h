/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for a guest's kernel samples that had none when they were recorded. */
#ifndef OVPROF_REPORT_NAMES_GUEST_NAMES_H
#define OVPROF_REPORT_NAMES_GUEST_NAMES_H

#include "store/recording.h"
#include "symbols/kernel/guest.h"

/*
 * Returns an image of the same guest boot whose KASLR offset was verified later in the recording,
 * or NULL.
 */
const struct recorded_image *guest_verified_image(const struct recording *r,
						  const struct recorded_image *image);

/* Fills @ret with the functions that the recording saved for @image. */
void saved_symbols(const struct recording *r, const struct recorded_image *image,
		   struct symtab *ret);

/* Fails if an option names a guest that is not in the recording. The error lists the guests. */
struct error *guest_paths_check(const struct recording *r, const guest_paths *options);

/* Passes every address that was sampled in @image to @search. */
struct error *guest_observe_all(struct recording *r, const struct recorded_image *image,
				struct kaslr_search *search);

#endif
