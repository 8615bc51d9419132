// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/kernel_space.h"

#include "symbols/kernel/given.h"

void kernel_space_deinit(struct kernel_space *kernel)
{
	image_put(kernel->core);
	image_put(kernel->elsewhere);
	address_space_deinit(&kernel->others);
}

struct place kernel_space_core_place(const struct kernel_space *kernel, uint64_t address)
{
	bool in_core = kernel->core && address >= kernel->core_start && address < kernel->core_end;

	return (struct place){ .image = in_core ? kernel->core : kernel->elsewhere,
			       .address = address };
}

void kernel_space_unmap(struct kernel_space *kernel, const struct image *image)
{
	for_each_mapping(mapping, &kernel->others) {
		if (mapping->image == image)
			address_space_unmap(&kernel->others, mapping->start, mapping->end);
	}
}

void kernel_space_forget_announced(struct kernel_space *kernel)
{
	for_each_mapping(mapping, &kernel->others) {
		if (!mapping->image->transient)
			address_space_unmap(&kernel->others, mapping->start, mapping->end);
	}
}

struct image *map_kernel_function(struct address_space *space, uint64_t start, uint64_t end,
				  const char *name)
{
	struct image_identity *identity =
		identity_create(IMAGE_JIT, starts_with(name, "bpf_") ? "[bpf]" : "[kernel]");

	symtab_add(&identity->symtab, (struct symbol){ start, end - start, .name = name });
	symtab_finish(&identity->symtab);
	_cleanup_(image_putp) struct image *image = image_create(identity);

	address_space_map(space, (struct mapping){ start, end, start, .image = image });
	return start < end ? image : NULL;
}

void kernel_adopt_symbols(struct image_identity *core, struct kernel_symbols *kernel)
{
	core->bias = core->anchor_address - kernel_symbols_anchor(kernel, core->anchor);
	core->unnamed = NAMED;
	symtab_deinit(&core->symtab);
	core->symtab = kernel->symtab;
	kernel->symtab = (struct symtab){};
}

struct error *kernel_use_given_file(struct image_identity *core, const char *path,
				    struct notes *notes)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols file = {};
	struct kernel_evidence ran = { core->build_id.hex, core->anchor, core->anchor_address,
				       &core->symtab, core->bias };

	TRY(given_kernel_load(path, &ran, notes, &file));
	bool verified = build_id_equal(file.build_id.hex, core->build_id.hex);

	core->symbol_file = realpath(path, NULL);
	if (kernel_symbols_anchor(&file, core->anchor) && (verified || !core->symtab.symbols.len))
		kernel_adopt_symbols(core, &file);
	return NULL;
}
