/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for a guest's kernel samples that had none when they were recorded. */
#ifndef OVPROF_REPORT_NAMES_GUEST_NAMES_H
#define OVPROF_REPORT_NAMES_GUEST_NAMES_H

#include "store/recording.h"
#include "symbols/kernel/guest.h"

/* The image of the same boot whose place was proven later in the recording, or NULL. */
const struct recorded_image *guest_proven_image(const struct recording *r,
						const struct recorded_image *image);

/* Fills @ret with the functions that the recording saved for @image. */
void saved_symbols(const struct recording *r, const struct recorded_image *image,
		   struct symtab *ret);

/* Fails, saying which guests there are, if --guest-image names one that is not among them. */
struct error *guest_images_check(const struct recording *r, const struct finder *finder);

/* Weighs every address that was sampled in @image. */
struct error *guest_observe_all(struct recording *r, const struct recorded_image *image,
				struct kaslr_search *search);

#endif
