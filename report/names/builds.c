// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/names/builds.h"

#define SHOWN_DIGITS 12

static const char *build_of(const struct image_info *image)
{
	return image->build_id ?: image->checksum;
}

char *build_qualifier(const struct image_info *image)
{
	return build_of(image) ? xasprintf(" [build %.*s]", SHOWN_DIGITS, build_of(image)) : NULL;
}

bool *find_rebuilt_images(const struct recording *r)
{
	bool *rebuilt = xcalloc(r->images.len, sizeof(*rebuilt));
	_cleanup_(string_pool_deinit) struct string_pool paths = {};
	HASH_TABLE(struct {
		uint32_t key;
		const char *build;
		bool has_others;
	}) by_path = {};

	vec_for_each(image, &r->images) {
		typeof(by_path.items) path =
			hash_get(&by_path, string_pool_id(&paths, image->info.path));
		const char *build = build_of(&image->info);

		path->build = path->build ?: build;
		path->has_others |= build && !streq(build, path->build);
	}
	for (size_t i = 0; i < r->images.len; i++)
		rebuilt[i] =
			hash_get(&by_path, string_pool_id(&paths, r->images.items[i].info.path))
				->has_others;
	hash_deinit(&by_path);
	return rebuilt;
}
