// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/permanent_code.h"

#include "base/text/split.h"
#include "symbols/elf/dynamic.h"

struct object {
	struct mapping mapping;
	struct dynamic_info info;
	bool is_permanent;
};

typedef VEC(struct object) objects;

static bool has_name(const struct object *object, const char *name)
{
	const struct image *image = object->mapping.image;

	return streq(object->info.soname ?: "", name) ||
	       (image && streq(path_basename(image->identity->path), path_basename(name)));
}

static void mark_needed(objects *all)
{
	for (bool found_more = true; found_more;) {
		found_more = false;
		vec_for_each(object, all) {
			for (; object->is_permanent && object->info.needed.len; found_more = true) {
				_cleanup_free_ char *name =
					object->info.needed.items[--object->info.needed.len];

				vec_for_each(other, all)
					other->is_permanent |= has_name(other, name);
			}
		}
	}
}

static struct object object_of(const struct process *process, const struct mapping *mapping)
{
	const struct image *image = mapping->image;
	_cleanup_elf_ struct elf_file *file = NULL;
	struct object object = { *mapping,
				 .is_permanent = image && streq(image->identity->path, "[vdso]") };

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

	for_each_mapping(mapping, space) {
		mapping_resolve(mapping);
		vec_push(&all, object_of(process, mapping));
	}
	mark_needed(&all);
	vec_for_each(object, &all) {
		if (!object->is_permanent)
			address_space_unmap(space, object->mapping.start, object->mapping.end);
		dynamic_info_deinit(&object->info);
	}
	process->maps_forgotten = true;
}
