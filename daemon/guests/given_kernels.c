// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/given_kernels.h"

struct error *given_kernels_load(given_kernels *kernels, const struct finder *finder)
{
	vec_for_each(option, &finder->guest_images) {
		struct given_kernel *given = vec_push(kernels, { .option = option });

		for (const struct given_kernel *other = kernels->items; other < given; other++) {
			if (!given->kernel && streq(other->option->path, option->path))
				given->kernel = guest_kernel_get(other->kernel);
		}
		if (!given->kernel)
			TRY(guest_kernel_load(option->path, &given->kernel));
	}
	return NULL;
}

void given_kernels_deinit(given_kernels *kernels)
{
	vec_for_each(given, kernels)
		guest_kernel_put(given->kernel);
	vec_deinit(kernels);
}

struct given_kernel *given_kernels_match(given_kernels *kernels, const struct finder *finder,
					 const char *name, int64_t number)
{
	const struct guest_path *option = finder_guest_image(finder, name, number);

	if (!option)
		return NULL;
	struct given_kernel *given = &kernels->items[option - finder->guest_images.items];

	given->matched = true;
	return given;
}
