// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/permanent_code.h"

#include "base/text/split.h"
#include "symbols/elf/dynamic.h"

struct object {
	struct dynamic_info info;
	bool is_permanent;
};

typedef VEC(struct object) objects;

static bool has_name(const struct object *object, const struct mapping *mapping, const char *name)
{
	return streq(object->info.soname ?: "", name) ||
	       (mapping->image &&
		streq(path_basename(mapping->image->identity->path), path_basename(name)));
}

static void mark_needed(const struct address_space *space, objects *all)
{
	for (bool found_more = true; found_more;) {
		found_more = false;
		vec_for_each(object, all) {
			for (; object->is_permanent && object->info.needed.len; found_more = true) {
				_cleanup_free_ char *name =
					object->info.needed.items[--object->info.needed.len];

				for (size_t i = 0; i < all->len; i++)
					all->items[i].is_permanent |=
						has_name(&all->items[i], &space->mappings.items[i],
							 name);
			}
		}
	}
}

static struct object object_of(const struct process *process, const struct image *image)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	struct object object = { .is_permanent = image && streq(image->identity->path, "[vdso]") };

	if (!image || image->identity->kind != IMAGE_ELF ||
	    failed(identity_open_elf(image->identity, &file)))
		return object;
	dynamic_info_read(file, &object.info);
	/*
	 * A child is likely to exec. If that record was lost, the next program may have the same
	 * fixed address.
	 */
	object.is_permanent |= object.info.is_program &&
			       !(file->header.e_type == ET_EXEC && process->inherited);
	return object;
}

void keep_only_permanent_code(struct process *process)
{
	struct address_space *space = &process->space;
	_cleanup_vec_ objects all = {};

	vec_for_each(mapping, &space->mappings) {
		mapping_resolve(mapping);
		vec_push(&all, object_of(process, mapping->image));
	}
	mark_needed(space, &all);
	for (size_t i = all.len; i-- > 0;) {
		if (!all.items[i].is_permanent)
			address_space_unmap(space, space->mappings.items[i].start,
					    space->mappings.items[i].end);
		dynamic_info_deinit(&all.items[i].info);
	}
	process->maps_forgotten = true;
}
