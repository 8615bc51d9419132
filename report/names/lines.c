// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/names/lines.h"

#include "symbols/dwarf/inlined_names.h"
#include "symbols/elf/symbols.h"

#define AMBIGUOUS UINT64_MAX

struct module_function {
	uint32_t key;	/* its name */
	uint64_t start; /* in the debug file, or AMBIGUOUS */
};

struct image_lines {
	struct debug_info *debug;
	struct symtab symtab; /* of the debug file; empty for a kernel, whose names are kallsyms' */
	struct namer namer;
	struct inlined_names inlined;
	HASH_TABLE(struct module_function) module_functions;
};

/* The kernel scatters a module's sections, so its addresses are found again by function. */
static void index_module(struct image_set *set, struct image_lines *lines)
{
	vec_for_each(symbol, &lines->symtab.symbols) {
		size_t known = lines->module_functions.len;
		struct module_function *function =
			hash_get(&lines->module_functions,
				 string_pool_id(&set->names, symbol->name));

		function->start = lines->module_functions.len > known ? symbol->start : AMBIGUOUS;
	}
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
	struct image_lines *lines = image->lines = new0(struct image_lines);

	note_error(set->notes, elf_symbols_load(elf_has_all_symbols(file) ? NULL : image->binary,
						file, &lines->symtab));
	if (info->kind == IMAGE_MODULE)
		index_module(set, lines);
	note_error(set->notes,
		   debug_info_open(take(file), info->path, &set->finder, &lines->debug));
	lines->namer.symtab = &lines->symtab;
	lines->inlined = (struct inlined_names){ lines->debug, .namer = &lines->namer };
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

/* The DWARF of a folded body describes one of its functions, which may not be the one that ran. */
static bool is_shared(struct image_lines *lines, uint64_t address)
{
	const struct symbol *symbol = symtab_find(&lines->symtab, address);

	return symbol && namer_is_shared(&lines->namer, symbol);
}

static struct source_frame saved_line(struct image_set *set, struct frame frame)
{
	const struct function_info *function =
		&set->recording->functions.items[frame.function].info;
	size_t known = set->saved_lines.len;
	typeof(&set->saved_lines.items->lines) lines =
		&hash_get(&set->saved_lines, function->code)->lines;

	if (set->saved_lines.len > known) {
		_cleanup_vec_ buffer memory = {};
		struct cursor c = recording_code(set->recording, function->code, &memory).lines;
		const char *file = NULL, *kept = NULL;

		for (struct jit_line line = {}; jit_line_next(&c, &line); file = line.file) {
			kept = line.file == file ? kept :
						   string_pool_intern(&set->names, line.file);
			vec_push(lines, { line.offset, line.number, kept });
		}
		vec_sort_by_address(lines);
	}
	size_t rank = vec_rank(lines, offset, frame.address - function->start);
	const struct jit_line *line = rank ? &lines->items[rank - 1] : NULL;

	return line && line->number && line->file ?
		       (struct source_frame){ .file = line->file, .line = line->number } :
		       (struct source_frame){};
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
	else if (image->info.kind == IMAGE_JIT)
		vec_push(ret, saved_line(set, frame));
	else if (image->lines && image->lines->debug &&
		 address_in_debug_file(set, frame, &address) && !is_shared(image->lines, address))
		debug_info_lookup(image->lines->debug, address, ret);
	else
		vec_push(ret, {});
}

const char *lines_inlined_name(struct image_set *set, struct frame frame,
			       const struct source_function *function)
{
	return inlined_name(&image_of_frame(set, frame)->lines->inlined, function);
}

void lines_close(struct image_set *set)
{
	vec_for_each(saved, &set->saved_lines)
		vec_deinit(&saved->lines);
	hash_deinit(&set->saved_lines);
	for (size_t i = 0; i < set->recording->images.len; i++) {
		struct image_lines *lines = take(set->images[i].lines);

		if (!lines)
			continue;
		if (lines->debug)
			note_error(set->notes, debug_info_damage(lines->debug));
		inlined_names_deinit(&lines->inlined);
		namer_deinit(&lines->namer);
		symtab_deinit(&lines->symtab);
		debug_info_close(lines->debug);
		hash_deinit(&lines->module_functions);
		free(lines);
	}
}
