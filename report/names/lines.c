// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/names/lines.h"

#include "symbols/elf/symbols.h"

#define AMBIGUOUS UINT64_MAX

struct module_function {
	uint32_t key;	/* its name */
	uint64_t start; /* in the debug file, or AMBIGUOUS */
};

struct image_lines {
	struct debug_info *debug;
	HASH_TABLE(struct module_function) module_functions;
};

/* The kernel scatters a module's sections, so its addresses are found again by function. */
static void index_module(struct image_set *set, struct image_state *image, struct elf_file *file)
{
	struct symtab symtab = {};

	note_error(set->notes, elf_symbols_load(NULL, file, &symtab));
	vec_for_each(symbol, &symtab.symbols) {
		size_t known = image->lines->module_functions.len;
		struct module_function *function =
			hash_get(&image->lines->module_functions,
				 string_pool_id(&set->names, symbol->name));

		function->start = image->lines->module_functions.len > known ? symbol->start :
									       AMBIGUOUS;
	}
	symtab_deinit(&symtab);
}

static bool find_kaslr_offset(const struct image_info *info, struct elf_file *file, uint64_t *ret)
{
	struct elf_symbol_table table;
	GElf_Sym sym;

	elf_symbol_table_init(&table, file, elf_section_of_type(file, SHT_SYMTAB));
	for (size_t i = 0; info->anchor && i < table.count; i++) {
		if (streq(elf_symbol_at(&table, i, &sym) ?: "", info->anchor)) {
			*ret = info->anchor_address - sym.st_value;
			return true;
		}
	}
	return false;
}

static void find_dwarf(struct image_set *set, struct image_state *image)
{
	const struct image_info *info = &image->info;

	image->searched_for_dwarf = true;
	if (!info->build_id && !info->checksum)
		return;
	image_find_binary(set, image);
	struct wanted_image wanted = image_wanted(set, image);
	_cleanup_elf_ struct elf_file *file =
		finder_find(&set->finder, &wanted, WANT_DWARF, set->notes);

	if (!file || (info->kind == IMAGE_FILE && !image->binary) ||
	    (info->kind == IMAGE_KERNEL && !find_kaslr_offset(info, file, &image->bias)))
		return;
	image->lines = new0(struct image_lines);
	if (info->kind == IMAGE_MODULE)
		index_module(set, image, file);
	note_error(set->notes, debug_info_open(take(file), &set->finder, &image->lines->debug));
}

static bool address_in_debug_file(struct image_set *set, struct frame frame, uint64_t *ret)
{
	const struct recorded_function *function = &set->recording->functions.items[frame.function];
	struct image_state *image = &set->images[function->image];

	*ret = frame.address - image->bias;
	if (image->info.kind == IMAGE_FILE)
		return elf_offset_to_address(&image->binary->segments, frame.address, ret);
	if (image->info.kind != IMAGE_MODULE || !function->info.name)
		return image->info.kind != IMAGE_MODULE || image->symtab.symbols.len;
	const struct module_function *known =
		hash_find(&image->lines->module_functions,
			  string_pool_id(&set->names, function->info.name));

	*ret = known ? known->start + (frame.address - function->info.start) : 0;
	return known && known->start != AMBIGUOUS;
}

void lines_lookup(struct image_set *set, struct frame frame, source_frames *ret)
{
	struct image_state *image = image_of_frame(set, frame);
	uint64_t address;

	if (!image->searched_for_dwarf)
		find_dwarf(set, image);
	ret->len = 0;
	if (image->info.kind == IMAGE_SCRIPT)
		vec_push(ret, { .file = image->info.path, .line = frame.address });
	else if (image->lines && image->lines->debug && address_in_debug_file(set, frame, &address))
		debug_info_lookup(image->lines->debug, address, ret);
	else
		vec_push(ret, {});
}

void lines_close(struct image_set *set)
{
	for (size_t i = 0; i < set->recording->images.len; i++) {
		struct image_lines *lines = take(set->images[i].lines);

		if (!lines)
			continue;
		if (lines->debug)
			note_error(set->notes, debug_info_damage(lines->debug));
		debug_info_close(lines->debug);
		hash_deinit(&lines->module_functions);
		free(lines);
	}
}
