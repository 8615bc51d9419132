// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/introspect/layout.h"

#include "base/limits.h"
#include "daemon/introspect/btf.h"
#include "daemon/introspect/structures.h"

#define MAX_BTF_SIZE (32 * MIB)
#define MAX_ORC_SIZE (32 * MIB)

#define AT(name) offsetof(struct guest_layout, name)

static const struct btf_offset offsets[] = {
	{ AT(plan.at.task_flags), "task_struct.flags" },
	{ AT(plan.at.task_stack), "task_struct.stack" },
	{ AT(plan.at.task_tid), "task_struct.pid" },
	{ AT(plan.at.task_pid), "task_struct.tgid" },
	{ AT(plan.at.task_name), "task_struct.comm" },
	{ AT(plan.at.task_leader), "task_struct.group_leader" },
	{ AT(plan.at.task_start_time), "task_struct.start_time" },
	{ AT(plan.at.task_mm), "task_struct.mm" },
	{ AT(plan.at.task_thread_pointer), "task_struct.thread.fsbase" },
	{ AT(plan.at.task_in_exec), "task_struct.in_execve" },
	{ AT(plan.at.mm_page_table), "mm_struct.pgd" },
	{ AT(plan.at.mm_id), "mm_struct.context.ctx_id" },
	{ AT(plan.at.mm_flushes), "mm_struct.context.tlb_gen" },
	{ AT(plan.at.mm_code_pages), "mm_struct.exec_vm" },
	{ AT(plan.at.mm_stack_start), "mm_struct.start_stack" },
	{ AT(plan.at.mm_tree), "mm_struct.mm_mt.ma_root" },
	{ AT(plan.at.mm_vdso_address), "mm_struct.context.vdso" },
	{ AT(plan.at.mm_vdso), "mm_struct.context.vdso_image" },
	{ AT(plan.at.vma_start), "vm_area_struct.vm_start" },
	{ AT(plan.at.vma_end), "vm_area_struct.vm_end" },
	{ AT(plan.at.vma_flags), "vm_area_struct.vm_flags vm_area_struct.flags" },
	{ AT(plan.at.vma_mm), "vm_area_struct.vm_mm" },
	{ AT(plan.at.vma_file), "vm_area_struct.vm_file" },
	{ AT(plan.at.vma_page), "vm_area_struct.vm_pgoff" },
	{ AT(plan.at.file_inode), "file.f_inode" },
	{ AT(plan.at.file_mount), "file.f_path.mnt" },
	{ AT(plan.at.file_dentry), "file.f_path.dentry" },
	{ AT(plan.at.inode_number), "inode.i_ino" },
	{ AT(plan.at.inode_seconds),
	  "inode.i_ctime_sec inode.__i_ctime.tv_sec inode.i_ctime.tv_sec" },
	{ AT(plan.at.inode_nanoseconds),
	  "inode.i_ctime_nsec inode.__i_ctime.tv_nsec inode.i_ctime.tv_nsec" },
	{ AT(at.dentry_parent), "dentry.d_parent" },
	{ AT(plan.at.dentry_inode), "dentry.d_inode" },
	{ AT(at.dentry_name), "dentry.d_name.name" },
	{ AT(at.dentry_name_length), "dentry.d_name.len" },
	{ AT(at.mount_parent), "mount.mnt_parent" },
	{ AT(at.mount_point), "mount.mnt_mountpoint" },
	{ AT(at.mount_public), "mount.mnt" },
	{ AT(at.mount_root), "mount.mnt.mnt_root" },
	{ AT(at.inode_size), "inode.i_size" },
	{ AT(at.inode_pages), "inode.i_mapping" },
	{ AT(at.pages_tree), "address_space.i_pages.xa_head" },
	{ AT(at.tree_shift), "xa_node.shift" },
	{ AT(at.tree_slots), "xa_node.slots" },
	{ AT(at.folio_flags), "folio.flags" },
	{ AT(at.folio_owner), "folio.mapping" },
	{ AT(at.folio_index), "folio.index" },
	{ AT(at.vdso_data), "vdso_image.data" },
	{ AT(at.vdso_size), "vdso_image.size" },
	{},
};

static const struct btf_offset module_offsets[] = {
	{ AT(module.state), "module.state" },
	{ AT(module.list), "module.list" },
	{ AT(module.name), "module.name" },
	{ AT(module.directory), "module.mkobj.kobj.sd" },
	{ AT(module.serial), "kernfs_node.id" },
	{ AT(module.symbols), "module.core_kallsyms" },
	{ AT(module.table), "mod_kallsyms.symtab" },
	{ AT(module.count), "mod_kallsyms.num_symtab" },
	{ AT(module.strings), "mod_kallsyms.strtab" },
	{ AT(module.text), "module.core_layout.base module_memory.base" },
	{ AT(module.text_size), "module.core_layout.text_size module_memory.size" },
	{ AT(module.constants), "module.core_layout.base module_memory.base" },
	{ AT(module.constants_size), "module.core_layout.ro_size module_memory.size" },
	{},
};

/* From Linux 6.4 on, a module has an array of its parts. Before that, its constants follow its
 * text. */
static void find_module_layout(const struct btf *btf, struct guest_layout *l)
{
	struct btf_field parts = btf_field(btf, "module.mem");
	uint32_t size = btf_field(btf, "module_memory").size;
	uint32_t text = parts.offset + size * btf_enumerator(btf, "mod_mem_type", "MOD_TEXT");
	uint32_t constants =
		parts.offset + size * btf_enumerator(btf, "mod_mem_type", "MOD_RODATA");

	if (failed(btf_find_offsets(btf, module_offsets, l))) {
		l->module = (typeof(l->module)){};
		return;
	}
	l->module.text += text;
	l->module.text_size += text;
	l->module.constants += constants;
	l->module.constants_size += constants;
	l->module.nr_orcs = btf_field(btf, "module.arch.num_orcs").offset;
	l->module.orc_addresses = btf_field(btf, "module.arch.orc_unwind_ip").offset;
	l->module.orc_entries = btf_field(btf, "module.arch.orc_unwind").offset;
}

static struct error *find_per_cpu_variables(const struct btf *btf, struct guest_layout *l)
{
	const uint64_t *at = l->landmarks.at;
	struct btf_field task = btf_field(btf, "pcpu_hot.current_task");

	l->plan.current_task = task.exists ? at[LANDMARK_PCPU_HOT] + task.offset :
					     at[LANDMARK_CURRENT_TASK];
	l->plan.top_of_stack =
		task.exists ?
			at[LANDMARK_PCPU_HOT] + btf_field(btf, "pcpu_hot.top_of_stack").offset :
			at[LANDMARK_TOP_OF_STACK];
	return l->plan.current_task && l->plan.top_of_stack ?
		       NULL :
		       error_new("its kernel has no symbol for the current task");
}

/* The code that walks these trees has their shapes built in. */
static bool has_known_trees(const struct btf *btf)
{
	return btf_field(btf, "maple_range_64.slot").offset == 8 * MAPLE_MAX_SLOTS &&
	       btf_field(btf, "maple_arange_64.slot").offset == 8 * MAPLE_SLOTS_WITH_GAPS &&
	       btf_enumerator(btf, "maple_type", "maple_leaf_64") == MAPLE_LEAF &&
	       btf_enumerator(btf, "maple_type", "maple_arange_64") == MAPLE_BRANCH_WITH_GAPS;
}

static struct orc_format find_orc_format(const struct btf *btf)
{
	struct btf_field type = btf_field(btf, "orc_entry.type");

	if (btf_field(btf, "orc_entry").size != ORC_ENTRY_SIZE ||
	    type.bit_offset != 8 * (ORC_ENTRY_SIZE - 1))
		return (struct orc_format){};
	return (struct orc_format){ type.bits, btf_field(btf, "orc_entry.end").bit_offset % 8,
				    btf_field(btf, "orc_entry.signal").bit_offset % 8, false };
}

static struct error *read_types(struct guest_memory *m, struct guest_layout *l)
{
	const uint64_t *at = l->landmarks.at;
	_cleanup_(btf_destroyp) struct btf *btf = NULL;
	_cleanup_vec_ buffer bytes = {};

	if (at[LANDMARK_BTF_END] <= at[LANDMARK_BTF])
		return error_new("its kernel has no BTF (CONFIG_DEBUG_INFO_BTF)");
	if (!guest_read_buffer(m, at[LANDMARK_BTF], at[LANDMARK_BTF_END] - at[LANDMARK_BTF],
			       MAX_BTF_SIZE, &bytes))
		return error_new("its kernel's BTF is not within its memory");
	TRY(btf_from_bytes(buffer_cursor(&bytes), &btf));
	if (!has_known_trees(btf))
		return error_new(
			"its kernel is older than Linux 6.1, or keeps its mappings in a way that ovprof does not know");
	TRY(btf_find_offsets(btf, offsets, l));
	TRY(find_per_cpu_variables(btf, l));
	find_module_layout(btf, l);
	l->plan.at.task_in_exec = btf_field(btf, "task_struct.in_execve").bit_offset;
	l->page_size = btf_field(btf, "page").size;
	l->page_is_valid = btf_enumerator(btf, "pageflags", "PG_uptodate");
	l->orc = find_orc_format(btf);
	return l->page_size && l->page_is_valid < 64 ?
		       NULL :
		       error_new("its kernel's BTF does not describe a page");
}

static struct kernel_rules *read_rules(struct guest_memory *m, const struct guest_kernel *kernel,
				       struct guest_layout *l)
{
	const uint64_t *at = l->landmarks.at;
	const struct kernel_symbols *symbols = &kernel->symbols;
	uint64_t count =
		(at[LANDMARK_ORC_ADDRESSES_END] - at[LANDMARK_ORC_ADDRESSES]) / ORC_ADDRESS_SIZE;
	struct kernel_rules *rules = new0(struct kernel_rules);

	*rules = (struct kernel_rules){ .start = symbols->stext,
					.addresses_at = at[LANDMARK_ORC_ADDRESSES],
					.entry_start = at[LANDMARK_ENTRY_TEXT],
					.entry_end = at[LANDMARK_ENTRY_TEXT_END],
					.symtab = &symbols->symtab };
	if (!count || !l->orc.type_bits) {
		l->orc = (struct orc_format){};
		guest_read_buffer(m, symbols->stext, symbols->etext - symbols->stext,
				  X86_MAX_TEXT_SIZE, &rules->code);
		return rules;
	}
	guest_read_buffer(m, rules->addresses_at, count * ORC_ADDRESS_SIZE, MAX_ORC_SIZE,
			  &rules->addresses);
	guest_read_buffer(m, at[LANDMARK_ORC_ENTRIES], count * ORC_ENTRY_SIZE, MAX_ORC_SIZE,
			  &rules->entries);
	l->orc.has_renumbered_registers =
		orc_registers_are_renumbered(buffer_cursor(&rules->entries));
	rules->format = l->orc;
	return rules;
}

struct error *guest_layout_read(struct guest_memory *m, const struct guest_kernel *kernel,
				struct guest_layout *ret, struct kernel_rules **rules_ret)
{
	const uint64_t *at = kernel->landmarks.at;

	*ret = (struct guest_layout){
		.plan = { .page_table = kernel->page_table.address,
			  .levels = kernel->page_table.levels },
		.landmarks = kernel->landmarks,
	};
	if (!at[LANDMARK_PAGE_TABLE] || !at[LANDMARK_PER_CPU_OFFSETS])
		return error_new(
			"its kernel does not list its variables (CONFIG_KALLSYMS_ALL), or is not built for several CPUs");
	TRY(read_types(m, ret));
	*rules_ret = read_rules(m, kernel, ret);
	return NULL;
}

void guest_list_cpus(struct guest_memory *m, const struct guest_layout *layout, bool under_xen,
		     guest_cpus *ret)
{
	const uint64_t *at = layout->landmarks.at;
	uint32_t count = guest_u32(m, at[LANDMARK_NR_CPUS]);

	for (uint32_t cpu = 0; cpu < count && cpu < MAX_CPUS; cpu++) {
		uint64_t per_cpu =
			guest_word(m, at[LANDMARK_PER_CPU_OFFSETS] + sizeof(uint64_t) * cpu);
		uint16_t id; /* both kinds of id are all ones for a CPU that is absent */

		if (guest_read(m, per_cpu + at[under_xen ? LANDMARK_XEN_VCPU_ID : LANDMARK_APIC_ID],
			       &id, sizeof(id)) &&
		    id != UINT16_MAX)
			vec_push(ret, { id, per_cpu });
	}
}
