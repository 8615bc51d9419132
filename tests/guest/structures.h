/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The structures of the model's kernel. Their members have the names that Linux gives them. */
#ifndef OVPROF_TESTS_GUEST_STRUCTURES_H
#define OVPROF_TESTS_GUEST_STRUCTURES_H

#include "base/buffer.h"

#define NR_SLOTS 16

struct model_variables {
	uint64_t unused, current_task, cpu_current_top_of_stack, xen_vcpu_id, __per_cpu_offset,
		nr_cpu_ids, modules, vmemmap_base;
	char release[65];
};

struct model_task {
	uint64_t flags, stack, pid, tgid, group_leader, start_time, mm, fsbase, in_execve;
	char comm[16];
};

struct model_mm {
	uint64_t pgd, ctx_id, tlb_gen, exec_vm, start_stack, ma_root, vdso, vdso_image;
};

struct model_vma {
	uint64_t vm_start, vm_end, vm_flags, vm_mm, vm_file, vm_pgoff;
};

/* It is also the inode, the address_space and the only node of its xarray. */
struct model_file {
	uint64_t f_inode, mnt, dentry, i_ino, i_ctime_sec, i_ctime_nsec, i_size, i_mapping, xa_head,
		shift, slots[64];
};

struct model_dentry {
	uint64_t d_parent, d_inode, name, len;
};

struct model_mount {
	uint64_t mnt_parent, mnt_mountpoint, mnt_root;
};

struct model_folio {
	uint64_t flags, mapping, index, unused;
};

/* It is also its sysfs directory, and its table of symbols. */
struct model_module {
	uint64_t list, state, sd, id, symtab, num_symtab, strtab, base, text_size, ro_size,
		num_orcs, orc_unwind_ip, orc_unwind;
	char name[56];
};

struct maple_node {
	uint64_t parent, pivots[NR_SLOTS - 1], slots[NR_SLOTS];
};

/* Appends the BTF that describes them. */
void model_put_btf(buffer *out);

#endif
