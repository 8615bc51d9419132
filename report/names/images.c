// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/names/images.h"

#include "symbols/elf/debuginfod.h"

static void list_releases(struct image_set *set)
{
	vec_for_each(run, &set->recording->runs) {
		size_t known = set->names.strings.len;

		if (string_pool_id(&set->names, run->info.kernel) > known)
			vec_push(&set->releases, run->info.kernel);
	}
	vec_push(&set->releases, NULL);
}

static void list_function_starts(struct image_set *set)
{
	vec_for_each(function, &set->recording->functions) {
		struct image_state *image = &set->images[function->image];

		if (image->info.kind == IMAGE_ELF && !function->info.unnamed && function->info.size)
			vec_push(&image->function_starts, function->info.start);
	}
	for (size_t i = 0; i < set->recording->images.len; i++)
		vec_sort_by_address(&set->images[i].function_starts);
}

struct error *image_set_init(struct image_set *set, struct recording *recording,
			     const struct symbol_options *options, struct notes *notes)
{
	*set = (struct image_set){ .recording = recording, .notes = notes };
	set->images = xcalloc(recording->images.len, sizeof(*set->images));
	for (size_t i = 0; i < recording->images.len; i++)
		set->images[i].info = recording->images.items[i].info;
	list_releases(set);
	list_function_starts(set);
	TRY(finder_init(&set->finder, options, ELF_ACCESS_MAP));
	set->finder.debuginfod = debuginfod_create(notes);
	return NULL;
}

void image_set_deinit(struct image_set *set)
{
	for (size_t i = 0; i < set->recording->images.len; i++) {
		struct image_state *image = &set->images[i];

		elf_file_close(image->binary);
		vec_deinit(&image->function_starts);
		namer_deinit(&image->namer);
		symtab_deinit(&image->symtab);
		symtab_deinit(&image->saved);
		kaslr_search_deinit(&image->kaslr);
	}
	free(set->images);
	debuginfod_destroy(set->finder.debuginfod);
	finder_deinit(&set->finder);
	string_pool_deinit(&set->names);
	vec_deinit(&set->releases);
}

struct wanted_image image_wanted(const struct image_set *set, const struct image_state *image)
{
	const struct image_info *info = &image->info;
	int64_t domain = set->recording->images.items[image - set->images].domain;
	bool in_kernel = info->kind == IMAGE_KERNEL || info->kind == IMAGE_MODULE;
	struct wanted_image wanted = {
		.path = info->path,
		.build_id = info->build_id,
		.checksum = info->checksum,
		.symbol_file = info->symbol_file,
		.kernel_releases = in_kernel ? set->releases.items : NULL,
		.binary = image->binary,
		.function_starts = &image->function_starts,
	};

	if (domain != UNKNOWN) {
		const struct domain_info *guest = &set->recording->domains.items[domain].info;

		wanted.root = finder_guest_root(&set->finder, guest->name, guest->number);
	}
	if (info->kind == IMAGE_FILE &&
	    mapping_anchor_decode(info->anchor, &wanted.mapping.offset, &wanted.mapping.size))
		wanted.mapping.start = info->anchor_address;
	return wanted;
}

void image_find_binary(struct image_set *set, struct image_state *image)
{
	struct wanted_image wanted = image_wanted(set, image);
	struct finder finder = set->finder;

	if (image->searched_for_binary || wanted.kernel_releases)
		return;
	image->searched_for_binary = true;
	/* Only file offsets need the binary enough to download it. */
	if (image->info.kind != IMAGE_FILE)
		finder.debuginfod = NULL;
	image->binary = finder_find(&finder, &wanted, WANT_CODE,
				    image->info.kind == IMAGE_FILE ? set->notes : NULL);
	if (image->binary)
		elf_file_detach(image->binary);
}

void image_adopt_kernel(struct image_set *set, struct image_state *image,
			struct kernel_symbols *kernel)
{
	const struct image_info *info = &image->info;
	uint64_t anchor = kernel_symbols_anchor(kernel, info->anchor);

	if (!anchor)
		return;
	image->bias = info->anchor_address - anchor;
	image->symtab = kernel->symtab;
	kernel->symtab = (struct symtab){};
	set->renames = true;
}
