// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/record_names.h"

void record_names_clear(struct record_names *names)
{
	vec_for_each(image, &names->images) {
		image_symbols_put(image->symbols);
		namer_deinit(&image->early_namer);
		vec_deinit(&image->function_rows);
	}
	vec_deinit(&names->images);
}

void record_names_add_image(struct record_names *names, struct image_symbols *symbols,
			    bool is_loaded)
{
	vec_push(&names->images, { .symbols = symbols, .is_loaded = is_loaded });
}

static uint32_t store_image(struct store_writer *store, const struct image_names *image)
{
	const struct image_identity *identity = image->symbols->identity;
	struct image_info info = image->is_loaded ? image->symbols->info : identity_info(identity);

	/* Without its segments, the frames of an ELF file stay file offsets. */
	if (!image->is_loaded && info.kind == IMAGE_ELF && !identity->linked)
		info.kind = IMAGE_FILE;
	return store_add_image(store,
			       identity->domain.name ? store_add_domain(store, &identity->domain) :
						       0,
			       &info);
}

static enum unnamed reason_for_no_symbol(const struct image_names *image)
{
	return image->is_loaded ? image->symbols->unnamed : UNNAMED_SLOW_FILE;
}

/* A live module has its symbols from the start, and waits only for the path of its file. */
static const struct symtab *symtab_of(const struct image_names *image)
{
	return image->is_loaded ? image->symbols->symtab : &image->symbols->identity->symtab;
}

/* Until the symbols are loaded, their own namer belongs to the loader. */
static struct namer *namer_of(struct image_names *image)
{
	struct namer *namer = image->is_loaded ? &image->symbols->namer : &image->early_namer;

	namer->symtab = symtab_of(image);
	return namer;
}

static uint32_t function_row(struct store_writer *store, struct image_names *image,
			     const struct symbol *symbol)
{
	const struct symtab *symtab = symtab_of(image);

	vec_extend_to(&image->function_rows, symtab->symbols.len);
	uint32_t *row = &image->function_rows.items[symbol - symtab->symbols.items];

	if (!*row) {
		_cleanup_free_ char *name =
			namer_name(namer_of(image), symbol, image->symbols->identity->path);
		struct function_info function = {
			name, symbol->start + image->symbols->identity->bias, symbol->size,
			.unnamed = symbol->name ? NAMED : reason_for_no_symbol(image)
		};

		*row = store_add_function(store, image->row, &function);
	}
	return *row;
}

static uint32_t unnamed_row(struct store_writer *store, struct image_names *image,
			    enum unnamed reason)
{
	uint32_t *row = &image->unnamed_rows[reason];

	if (!*row)
		*row = store_add_function(store, image->row,
					  &(struct function_info){ .unnamed = reason });
	return *row;
}

const struct symbol *record_names_symbol(const struct record_names *names,
					 const struct batch_place *place, uint64_t *address_ret)
{
	const struct image_names *image = &names->images.items[place->image];
	const struct image_identity *identity = image->symbols->identity;

	*address_ret = place->address;
	bool located = identity->kind != IMAGE_ELF || identity->linked ||
		       (image->is_loaded && elf_offset_to_address(&image->symbols->segments,
								  place->address, address_ret));

	if (place->symbol || place->unnamed || !located)
		return place->symbol;
	const struct symbol *symbol = symtab_find(symtab_of(image), *address_ret - identity->bias);

	/* A kernel stack does not mark interrupts, but no call returns to a function's start. */
	if (place->role == PLACE_RETURN_ADDRESS &&
	    (!symbol || symbol->start != *address_ret - identity->bias))
		return symtab_find(symtab_of(image), --*address_ret - identity->bias);
	return symbol;
}

/* For a place that comes with its name. With no @image, it only renames. */
static uint32_t store_own_name(struct store_writer *store, const struct batch *batch,
			       uint32_t image, const struct batch_place *place)
{
	const struct symbol *symbol = place->symbol;
	_cleanup_free_ char *name = symbol ? name_of_generated_code(symbol) : NULL;
	struct function_info function = { name, symbol ? symbol->start : 0,
					  symbol ? symbol->size : 0, place->unnamed,
					  place->body ? batch->bodies.items[place->body - 1].row :
							0 };

	return place->serial ? store_set_provisional(store, place->serial, image, &function) :
			       store_add_function(store, image, &function);
}

void record_names_rename(struct record_names *names, const struct batch *batch,
			 const struct batch_place *place)
{
	store_own_name(names->store, batch, 0, place);
}

struct frame record_names_frame(struct record_names *names, const struct batch *batch,
				const struct batch_place *place)
{
	struct image_names *image = &names->images.items[place->image];
	uint64_t address;
	const struct symbol *symbol = record_names_symbol(names, place, &address);

	if (!image->row)
		image->row = store_image(names->store, image);
	if (place->symbol && image->symbols->identity->kind == IMAGE_SCRIPT) {
		struct function_info function = { symbol->name, symbol->start,
						  .size = symbol->size };

		return (struct frame){ address,
				       store_add_function(names->store, image->row, &function) };
	}
	if (place->symbol || place->serial)
		return (struct frame){ address,
				       store_own_name(names->store, batch, image->row, place) };
	if (symbol)
		return (struct frame){ address, function_row(names->store, image, symbol) };
	return (struct frame){ address,
			       unnamed_row(names->store, image,
					   place->unnamed ?: reason_for_no_symbol(image)) };
}
