// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/images/image.h"

#include "daemon/images/file_watch.h"
#include "daemon/images/symbols.h"
#include "daemon/images/unwind_info.h"

struct image *image_create(struct image_identity *identity)
{
	struct image *image = new0(struct image);

	*image = (struct image){ .references = 1,
				 .identity = identity,
				 .unchanged_until = INT64_MAX };
	return image;
}

struct image *image_create_nameless(const char *label, enum unnamed reason)
{
	struct image_identity *identity = identity_create(IMAGE_OTHER, label);

	identity->unnamed = reason;
	return image_create(identity);
}

struct image *image_create_unread(const char *path)
{
	struct image_identity *identity = identity_create(IMAGE_FILE, path);

	identity->unnamed = UNNAMED_SLOW_FILE;
	return image_create(identity);
}

static void image_destroy(struct image *image)
{
	if (image->generated)
		image->generated->destroy(image->generated);
	if (image->lazy)
		image->lazy->destroy(image->lazy);
	file_watch_destroy(image->watch);
	unwind_info_destroy(image->unwind_info);
	image_symbols_put(image->symbols);
	identity_put((struct image_identity *)image->identity);
	vec_deinit(&image->earlier_addresses);
	free(image->transient);
	free(image);
}

void image_put(struct image *image)
{
	while (image && !--image->references) {
		struct image *opened = image->opened;

		image_destroy(image);
		image = opened;
	}
}
