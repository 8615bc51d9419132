/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernels that the user gave for guests, with --guest-image or --passive-images. */
#ifndef OVPROF_DAEMON_GUESTS_GIVEN_KERNELS_H
#define OVPROF_DAEMON_GUESTS_GIVEN_KERNELS_H

#include "symbols/kernel/guest.h"

struct given_kernel {
	const struct guest_image *option;
	struct guest_kernel *kernel;
	bool matched; /* a guest that it is for has appeared */
	bool used_up; /* it is valid for one boot only, and has named one */
};

/* In the order of the finder's guest images. */
typedef VEC(struct given_kernel) given_kernels;

struct error *given_kernels_load(given_kernels *kernels, const struct finder *finder);
void given_kernels_deinit(given_kernels *kernels);
/* The one for a guest, or NULL. */
struct given_kernel *given_kernels_match(given_kernels *kernels, const struct finder *finder,
					 const char *name, int64_t number);
/* Notes those that matched no guest. @guests is a list of the names that there were. */
void given_kernels_note_unused(const given_kernels *kernels, const char *guests,
			       struct notes *notes);

#endif
