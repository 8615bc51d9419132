// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/names/symbolizer.h"

#include "report/names/builds.h"
#include "report/names/given_files.h"
#include "report/names/late_names.h"
#include "report/names/lines.h"

struct symbolizer {
	struct image_set images;
	source_frames source;
	bool *names_its_build; /* by image */
};

DEFINE_CLEANUP(struct symbolizer, symbolizer_destroy)

struct error *symbolizer_create(struct recording *recording, const struct symbol_options *options,
				struct notes *notes, struct symbolizer **ret)
{
	_cleanup_(symbolizer_destroyp) struct symbolizer *s = new0(struct symbolizer);

	TRY(image_set_init(&s->images, recording, options, notes));
	TRY(given_files_apply(&s->images));
	s->names_its_build = find_rebuilt_images(recording);
	*ret = take(s);
	return NULL;
}

void symbolizer_destroy(struct symbolizer *s)
{
	if (!s)
		return;
	lines_close(&s->images);
	image_set_deinit(&s->images);
	vec_deinit(&s->source);
	free(s->names_its_build);
	free(s);
}

bool symbolizer_renames(struct symbolizer *s)
{
	return late_names_search(&s->images);
}

void symbolizer_name_every_build(struct symbolizer *s)
{
	for (size_t i = 0; i < s->images.recording->images.len; i++)
		s->names_its_build[i] = true;
}

struct named_frame symbolizer_name(struct symbolizer *s, struct frame frame)
{
	const struct recording *r = s->images.recording;
	struct named_frame named = late_names_lookup(&s->images, frame);
	uint32_t image = r->functions.items[frame.function].image;

	if (named.unnamed && named.name && s->names_its_build[image]) {
		_cleanup_free_ char *qualifier = build_qualifier(&r->images.items[image].info);
		_cleanup_free_ char *name = xasprintf("%s%s", named.name, qualifier ?: "");

		named.name = string_pool_intern(&s->images.names, name);
	}
	return named;
}

const source_frames *symbolizer_source(struct symbolizer *s, struct frame frame)
{
	lines_lookup(&s->images, frame, &s->source);
	return &s->source;
}

const char *symbolizer_inlined_name(struct symbolizer *s, struct frame frame,
				    const struct source_function *function)
{
	return lines_inlined_name(&s->images, frame, function);
}

bool symbolizer_file_base(struct symbolizer *s, struct frame frame, uint64_t *ret)
{
	struct image_state *image = image_of_frame(&s->images, frame);

	if (image->info.kind != IMAGE_ELF && image->info.kind != IMAGE_FILE)
		return false;
	image_find_binary(&s->images, image);
	if (!image->binary || !image->binary->segments.len)
		return false;
	*ret = image->binary->segments.items->p_vaddr;
	return true;
}

struct saved_code symbolizer_saved_code(struct symbolizer *s, struct frame frame, buffer *memory)
{
	struct recording *r = s->images.recording;

	return recording_code(r, r->functions.items[frame.function].info.code, memory);
}

struct image_files symbolizer_files(const struct symbolizer *s, struct frame frame)
{
	const struct image_state *image = image_of_frame(&s->images, frame);

	return (struct image_files){ &image->info, &s->images.finder,
				     image_wanted(&s->images, image) };
}
