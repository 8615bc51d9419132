// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/guest/structures.h"

#include <linux/btf.h>

#include "tests/writers/elf.h"

/* A struct as BTF describes it. Each member has the type of the struct itself, so paths can nest.
 */
struct type {
	const char *name;
	uint32_t size;
	struct {
		const char *name;
		uint32_t bit_offset;
	} members[16];
};

#define AT(type, member)                                           \
	{                                                          \
#member, 8 * offsetof(struct model_##type, member) \
	}
#define BITS(name, at, size)              \
	{                                 \
		name, (size) << 24 | (at) \
	}

static const struct type types[] = {
	{ "task_struct",
	  8,
	  { AT(task, flags),
	    AT(task, stack),
	    AT(task, pid),
	    AT(task, tgid),
	    AT(task, group_leader),
	    AT(task, start_time),
	    AT(task, mm),
	    { "thread" },
	    AT(task, fsbase),
	    AT(task, in_execve),
	    AT(task, comm) } },
	{ "mm_struct",
	  8,
	  { AT(mm, pgd),
	    { "context" },
	    AT(mm, ctx_id),
	    AT(mm, tlb_gen),
	    AT(mm, exec_vm),
	    AT(mm, start_stack),
	    { "mm_mt" },
	    AT(mm, ma_root),
	    AT(mm, vdso),
	    AT(mm, vdso_image) } },
	{ "vm_area_struct",
	  8,
	  { AT(vma, vm_start), AT(vma, vm_end), AT(vma, vm_flags), AT(vma, vm_mm), AT(vma, vm_file),
	    AT(vma, vm_pgoff) } },
	{ "file", 8, { AT(file, f_inode), { "f_path" }, AT(file, mnt), AT(file, dentry) } },
	{ "inode",
	  8,
	  { AT(file, i_ino), AT(file, i_ctime_sec), AT(file, i_ctime_nsec), AT(file, i_size),
	    AT(file, i_mapping) } },
	{ "address_space", 8, { { "i_pages" }, AT(file, xa_head) } },
	{ "xa_node", 8, { AT(file, shift), AT(file, slots) } },
	{ "dentry",
	  8,
	  { AT(dentry, d_parent),
	    AT(dentry, d_inode),
	    { "d_name" },
	    AT(dentry, name),
	    AT(dentry, len) } },
	{ "mount",
	  8,
	  { AT(mount, mnt_parent), AT(mount, mnt_mountpoint), { "mnt" }, AT(mount, mnt_root) } },
	{ "folio", 8, { AT(folio, flags), AT(folio, mapping), AT(folio, index) } },
	{ "page", sizeof(struct model_folio) },
	{ "vdso_image", 8, { { "data" }, { "size", 64 } } },
	{ "maple_range_64", 8, { { "slot", 8 * offsetof(struct maple_node, slots) } } },
	{ "maple_arange_64", 8, { { "slot", 8 * 80 } } },
	{ "orc_entry", 6, { BITS("type", 40, 3), BITS("signal", 43, 1) } },
	{ "module",
	  8,
	  { AT(module, list),
	    AT(module, state),
	    AT(module, name),
	    { "mkobj" },
	    { "kobj" },
	    AT(module, sd),
	    { "core_kallsyms" },
	    { "core_layout" },
	    AT(module, base),
	    AT(module, text_size),
	    AT(module, ro_size),
	    { "arch" },
	    AT(module, num_orcs),
	    AT(module, orc_unwind_ip),
	    AT(module, orc_unwind) } },
	{ "mod_kallsyms", 8, { AT(module, symtab), AT(module, num_symtab), AT(module, strtab) } },
	{ "kernfs_node", 8, { AT(module, id) } },
};

static const struct type enums[] = {
	{ "maple_type", 4, { { "maple_leaf_64", 1 }, { "maple_arange_64", 3 } } },
	{ "pageflags", 4, { { "PG_uptodate", 3 } } },
};

static void put_type(buffer *out, buffer *strings, const struct type *type, uint32_t id)
{
	uint32_t count = 0;

	while (type->members[count].name)
		count++;
	struct btf_type head = { put_string(strings, type->name),
				 count | (id ? 1U << 31 | BTF_KIND_STRUCT << 24 :
					       BTF_KIND_ENUM << 24),
				 { type->size } };

	buffer_append(out, &head, sizeof(head));
	for (uint32_t i = 0; i < count; i++) {
		buffer_append(out, &(uint32_t){ put_string(strings, type->members[i].name) }, 4);
		buffer_append(out, &id, id ? 4 : 0);
		buffer_append(out, &type->members[i].bit_offset, 4);
	}
}

void model_put_btf(buffer *out)
{
	_cleanup_vec_ buffer all = {}, strings = {};

	put_string(&strings, "");
	array_for_each(type, types)
		put_type(&all, &strings, type, type - types + 1);
	array_for_each(type, enums)
		put_type(&all, &strings, type, 0);
	struct btf_header head = {
		BTF_MAGIC, 1, 0, sizeof(head), 0, all.len, all.len, strings.len
	};

	buffer_append(out, &head, sizeof(head));
	buffer_append(out, all.items, all.len);
	buffer_append(out, strings.items, strings.len);
}
