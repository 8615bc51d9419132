/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernels that the user gave for guests, with --guest-image or --passive-images. */
#ifndef OVPROF_DAEMON_GUESTS_GIVEN_KERNELS_H
#define OVPROF_DAEMON_GUESTS_GIVEN_KERNELS_H

#include "symbols/kernel/guest.h"

struct given_kernel {
	const struct guest_path *option;
	struct guest_kernel *kernel;
	bool matched; /* a guest that the option names has appeared */
	bool used_up; /* the file is valid for one boot only, and has been used for a boot */
};

/* In the order of the finder's guest images. */
typedef VEC(struct given_kernel) given_kernels;

struct error *given_kernels_load(given_kernels *kernels, const struct finder *finder);
void given_kernels_deinit(given_kernels *kernels);
/*
 * Returns the kernel given for the guest with this name or number, or NULL, and marks it matched.
 */
struct given_kernel *given_kernels_match(given_kernels *kernels, const struct finder *finder,
					 const char *name, int64_t number);

#endif
