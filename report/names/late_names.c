// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/names/late_names.h"

#include "symbols/elf/symbols.h"

static void find_names(struct image_set *set, struct image_state *image)
{
	const struct image_info *info = &image->info;

	image_find_binary(set, image);
	struct wanted_image wanted = image_wanted(set, image);

	if (info->kind == IMAGE_KERNEL) {
		_cleanup_(kernel_symbols_deinit) struct kernel_symbols kernel = {};
		_cleanup_free_ char *path = kernel_symbols_find(&set->finder, &wanted, &kernel);

		if (path)
			image_adopt_kernel(set, image, &kernel);
		return;
	}
	if (info->kind == IMAGE_FILE && !image->binary)
		return;
	_cleanup_elf_ struct elf_file *debug =
		finder_find(&set->finder, &wanted, WANT_SYMBOLS, set->notes);

	/* A problem can be that only a part of the binary was read, from a guest's memory. */
	if (!debug && info->kind != IMAGE_FILE && !(info->problem && image->binary))
		return;
	image->bias = info->kind == IMAGE_FILE ? 0 : info->anchor_address;
	note_error(set->notes, elf_symbols_load(image->binary, debug, &image->symtab));
	/*
	 * With more functions known, a saved name may need its parameters or file to stay unique.
	 */
	image->overrides = info->kind == IMAGE_ELF;
	set->renames = true;
}

bool late_names_search(struct image_set *set)
{
	if (set->searched_for_names)
		return set->renames;
	set->searched_for_names = true;
	vec_for_each(function, &set->recording->functions) {
		struct image_state *image = &set->images[function->image];
		enum unnamed reason = function->info.unnamed;

		if (image->searched_for_names || image->symtab.symbols.len ||
		    (reason != UNNAMED_STRIPPED && reason != UNNAMED_NO_FILE &&
		     reason != UNNAMED_BAD_FILE && reason != UNNAMED_SLOW_FILE &&
		     reason != UNNAMED_KERNEL_ABSENT))
			continue;
		image->searched_for_names = true;
		find_names(set, image);
	}
	return set->renames;
}

static struct named_frame name_from(struct image_set *set, struct named_frame named,
				    const struct symtab *symtab, struct image_state *image)
{
	const struct symbol *symbol = symtab_find(symtab, named.address - image->bias);
	enum unnamed reason = symtab->stripped ? UNNAMED_STRIPPED : UNNAMED_NO_SYMBOL;

	image->namer.symtab = symtab;
	_cleanup_free_ char *name = symbol ? namer_name(&image->namer, symbol, image->info.path) :
					     NULL;

	if ((symbol && (symbol->name || named.unnamed)) || !named.name) {
		named.name = string_pool_intern(&set->names, name);
		named.unnamed = symbol && symbol->name ? NAMED : reason;
		named.start = symbol ? symbol->start + image->bias : 0;
		named.size = symbol ? symbol->size : 0;
	}
	return named;
}

struct named_frame late_names_lookup(struct image_set *set, struct frame frame)
{
	const struct recorded_function *function = &set->recording->functions.items[frame.function];
	struct named_frame named = { function->info.name, function->info.unnamed, frame.address,
				     function->info.start, function->info.size };
	struct image_state *image = &set->images[function->image];
	const struct image_info *info = &image->info;

	const struct symbol *saved = symtab_find(&image->saved, frame.address);

	if (saved)
		named = (struct named_frame){ saved->name, NAMED, frame.address, saved->start,
					      saved->size };
	if (image->kaslr.settled && kaslr_search_covers(&image->kaslr, frame.address))
		return name_from(set, named, &image->kaslr.guesses.items->kernel->symbols.symtab,
				 image);
	if (!late_names_search(set) || !image->symtab.symbols.len ||
	    (!named.unnamed && !image->overrides))
		return named;
	if (info->kind == IMAGE_FILE &&
	    !elf_offset_to_address(&image->binary->segments, frame.address, &named.address))
		return named;
	return name_from(set, named, &image->symtab, image);
}
