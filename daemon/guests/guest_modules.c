// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/guest_modules.h"

#include "daemon/images/unwind_info.h"

/* Of the symbols and unwind tables of one guest's modules. A large desktop has a fifth of this. */
#define MAX_TOTAL_SIZE (256 * MIB)

void guest_modules_deinit(struct guest_modules *modules)
{
	vec_for_each(module, &modules->list)
		image_put(module->mapping.image);
	vec_deinit(&modules->list);
}

const struct mapping *guest_modules_find(const struct guest_modules *modules, uint64_t address,
					 int64_t time)
{
	const struct guest_module *module = vec_find_range(&modules->list, address);

	return module && time >= module->seen_from ? &module->mapping : NULL;
}

void module_scan_init(struct module_scan *scan, const struct guest_modules *modules)
{
	vec_for_each(module, &modules->list) {
		vec_push(&scan->known, module->key);
		scan->size += module->size;
	}
}

void module_scan_deinit(struct module_scan *scan)
{
	vec_for_each(module, &scan->added)
		guest_module_contents_deinit(&module->contents);
	vec_deinit(&scan->added);
	vec_deinit(&scan->known);
	vec_deinit(&scan->loaded);
}

/* @keys is sorted. */
static bool has_key(const guest_module_keys *keys, const struct guest_module_key *key)
{
	const struct guest_module_key *found = vec_find_range(keys, key->start);

	return found && memcmp(found, key, sizeof(*key)) == 0;
}

void module_scan_run(struct module_scan *scan, struct guest_memory *m,
		     const struct guest_layout *layout)
{
	struct guest_module_contents contents;
	uint64_t before = m->bytes_read;

	scan->succeeded = guest_list_modules(m, layout, &scan->loaded);
	vec_sort_by_address(&scan->loaded);
	for (size_t i = 1; i < scan->loaded.len; i++)
		scan->succeeded &= scan->loaded.items[i].start >= scan->loaded.items[i - 1].end;
	vec_for_each(key, &scan->loaded) {
		if (!scan->succeeded || scan->size > MAX_TOTAL_SIZE ||
		    m->bytes_read - before > MAX_TOTAL_SIZE || has_key(&scan->known, key) ||
		    !guest_read_module(m, layout, key, &contents))
			continue;
		vec_push(&scan->added, { *key, contents });
		scan->size += contents.size;
	}
}

/* Takes the module's contents. */
static struct image *create_image(struct new_module *module, const struct domain_info *guest)
{
	_cleanup_free_ char *file = xasprintf("%s.ko", module->key.name);
	struct image_identity *identity = identity_create(IMAGE_MODULE, file);

	identity->domain = domain_info_copy(guest);
	identity->build_id = module->contents.build_id;
	identity->anchor = ".text";
	identity->anchor_address = module->key.start;
	identity->symtab = module->contents.symtab;
	struct image *image = image_create(identity);

	image->unwind_info = unwind_info_for_kernel(module->contents.rules);
	module->contents = (struct guest_module_contents){};
	return image;
}

void guest_modules_update(struct guest_modules *modules, struct module_scan *scan,
			  const struct domain_info *guest, int64_t began, int64_t ended)
{
	size_t kept = 0;

	vec_for_each(module, &modules->list) {
		if (scan->succeeded && has_key(&scan->loaded, &module->key))
			modules->list.items[kept++] = *module;
		else
			image_put(module->mapping.image);
	}
	modules->list.len = kept;
	vec_for_each(module, &scan->added) {
		uint64_t start = module->key.start, end = module->key.end,
			 size = module->contents.size;

		vec_push(&modules->list,
			 { start,
			   end,
			   module->key,
			   { start, end, start, .image = create_image(module, guest) },
			   ended,
			   size });
	}
	vec_sort_by_address(&modules->list);
	modules->seen_until = began;
}
