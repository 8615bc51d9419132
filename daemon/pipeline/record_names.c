// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/record_names.h"

#include "symbols/elf/symbols.h"

/* What the recording will say of an image. */
struct description {
	struct image_info info;
	struct checksum checksum;
	struct elf_file *binary, *debug;
	struct notes problems;
};

static void load_symbols(const struct namer *namer, struct image *image, struct description *d)
{
	struct wanted_image wanted = { image->path, image->build_id.hex, .binary = d->binary };

	if (!elf_has_all_symbols(d->binary))
		d->debug = finder_find(namer->finder, &wanted, WANT_SYMBOLS, &d->problems);
	struct error *err = elf_symbols_load(d->binary, d->debug, &image->symtab);

	image->names.unnamed = err		      ? UNNAMED_BAD_FILE :
			       image->symtab.stripped ? UNNAMED_STRIPPED :
							UNNAMED_NO_SYMBOL;
	note_error(&d->problems, err);
	d->info.symbol_file = d->debug ? d->debug->path : NULL;
}

static void load_file(const struct namer *namer, struct image *image, struct description *d)
{
	struct error *err = image_open_elf(image, &d->binary);

	if (!err && !*image->build_id.hex)
		err = elf_checksum(d->binary, &d->checksum);
	if (!err) {
		_cleanup_elf_ struct elf_file *still_the_same = NULL;

		load_symbols(namer, image, d);
		err = image_open_elf(image, &still_the_same);
	}
	if (err) {
		symtab_deinit(&image->symtab);
		note_error(&d->problems, err);
		image->names.unnamed = *image->build_id.hex ? UNNAMED_NO_FILE : UNNAMED_NO_IDENTITY;
		d->info.kind = IMAGE_FILE;
		return;
	}
	d->info.checksum = *d->checksum.text ? d->checksum.text : NULL;
	vec_for_each(segment, &d->binary->segments)
		vec_push(&image->names.segments, *segment);
}

/* A live module comes with its symbols, and its file only tells its path. */
static void load_module(const struct namer *namer, struct image *image, struct description *d)
{
	struct wanted_image wanted = { image->path, image->build_id.hex,
				       .kernel_releases =
					       (const char *[]){ namer->kernel_release, NULL } };

	d->binary = finder_find(namer->finder, &wanted, WANT_SYMBOLS, NULL);
	if (image->symtab.symbols.len)
		d->info.path = d->binary ? d->binary->path : image->path;
	else if (d->binary)
		note_error(&d->problems, elf_symbols_load(d->binary, NULL, &image->symtab));
	else
		image->names.unnamed = UNNAMED_NO_FILE;
}

static void keep_info(struct image_names *names, struct image_info info)
{
	const char **texts[] = { &info.path, &info.checksum, &info.symbol_file, &info.problem };

	array_for_each(text, texts)
		**text = arena_strdup(&names->strings, **text);
	names->info = info;
	names->loaded = true;
}

void namer_load(const struct namer *namer, struct image *image)
{
	if (image->names.loaded)
		return;
	struct description d = { .info = {
					 .path = image->path,
					 .kind = image->kind,
					 .build_id = *image->build_id.hex ? image->build_id.hex :
									    NULL,
					 .anchor = image->anchor,
					 .anchor_address = image->anchor_address,
					 .symbol_file = image->symbol_file,
					 .problem = image->problem,
				 } };

	image->names.unnamed = image->unnamed ?: UNNAMED_NO_SYMBOL;
	if (image->kind == IMAGE_ELF)
		load_file(namer, image, &d);
	else if (image->kind == IMAGE_MODULE && !image->unnamed)
		load_module(namer, image, &d);
	if (d.problems.lines.len)
		d.info.problem = d.problems.lines.items[0];
	keep_info(&image->names, d.info);
	elf_file_close(d.binary);
	elf_file_close(d.debug);
	notes_deinit(&d.problems);
}

static void store_image(const struct namer *namer, struct image *image)
{
	struct image_names *names = &image->names;

	namer_load(namer, image);
	names->epoch = store_epoch(namer->store);
	names->row = store_add_image(namer->store,
				     image->domain.name ?
					     store_add_domain(namer->store, &image->domain) :
					     0,
				     &names->info);
	memset(names->unnamed_functions, 0, sizeof(names->unnamed_functions));
	vec_deinit(&names->rows);
	hash_deinit(&names->jit_rows);
}

static uint32_t function_of(const struct namer *namer, struct image *image,
			    const struct symbol *symbol)
{
	vec_extend_to(&image->names.rows, image->symtab.symbols.len);
	uint32_t *row = image->symtab.symbols.len ?
				&image->names.rows.items[symbol - image->symtab.symbols.items] :
				&hash_get(&image->names.jit_rows, symbol)->row;

	if (!*row) {
		_cleanup_free_ char *name = symbol_display_name(symbol, image->path);
		struct function_info function = { name, symbol->start + image->slide, symbol->size,
						  symbol->name ? NAMED : image->names.unnamed };

		*row = store_add_function(namer->store, image->names.row, &function);
	}
	return *row;
}

static uint32_t unnamed_function(const struct namer *namer, struct image *image,
				 enum unnamed reason)
{
	uint32_t *row = &image->names.unnamed_functions[reason];

	if (!*row)
		*row = store_add_function(namer->store, image->names.row,
					  &(struct function_info){ .unnamed = reason });
	return *row;
}

const struct symbol *namer_symbol(const struct namer *namer, const struct place *place,
				  uint64_t *address_ret)
{
	struct image *image = place->image;

	namer_load(namer, image);
	*address_ret = place->address;
	bool located = image->kind != IMAGE_ELF || image->linked ||
		       elf_offset_to_address(&image->names.segments, place->address, address_ret);

	if (place->symbol || place->unnamed || !located)
		return place->symbol;
	const struct symbol *symbol = symtab_find(&image->symtab, *address_ret - image->slide);

	/* A kernel stack does not mark interrupts, but no call returns to a function's start. */
	if (place->role == PLACE_RETURN_ADDRESS &&
	    (!symbol || symbol->start != *address_ret - image->slide))
		return symtab_find(&image->symtab, --*address_ret - image->slide);
	return symbol;
}

struct frame namer_frame(const struct namer *namer, const struct place *place)
{
	struct image *image = place->image;
	uint64_t address;

	if (!image->names.row || image->names.epoch != store_epoch(namer->store))
		store_image(namer, image);
	const struct symbol *symbol = namer_symbol(namer, place, &address);

	if (symbol)
		return (struct frame){ address, function_of(namer, image, symbol) };
	return (struct frame){ address, unnamed_function(namer, image,
							 place->unnamed ?: image->names.unnamed) };
}
