/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where things are in the memory of a running x86-64 Linux guest. The kernel's own symbols and BTF
 * say so.
 */
#ifndef OVPROF_DAEMON_INTROSPECT_LAYOUT_H
#define OVPROF_DAEMON_INTROSPECT_LAYOUT_H

#include "daemon/introspect/memory.h"
#include "symbols/kernel/rules.h"

/* It never changes once it has been read, so each job that needs it takes a copy. */
struct guest_layout {
	struct guest_plan plan;
	struct landmarks landmarks;
	struct orc_format orc;	/* zeroed if the kernel has frame pointers instead */
	uint32_t page_is_valid; /* the number of that bit in a page's flags */
	uint32_t page_size;	/* of a struct page */

	/* Offsets that only the daemon needs. */
	struct {
		uint32_t dentry_parent, dentry_name, dentry_name_length;
		uint32_t mount_parent, mount_point, mount_public, mount_root;
		uint32_t inode_size, inode_pages, pages_tree, tree_shift, tree_slots;
		uint32_t folio_flags, folio_owner, folio_index;
		uint32_t vdso_data, vdso_size;
	} at;
	/* Likewise. They are all 0 if the kernel has no modules, or if their layout is unknown. */
	struct {
		uint32_t state, list, name, directory, serial, symbols, table, count, strings;
		uint32_t text, text_size, constants, constants_size;
		uint32_t nr_orcs, orc_addresses, orc_entries;
	} module;
};

/*
 * Also returns the unwind rules of the kernel's own code, which depend on @kernel. The error is a
 * clause about the guest, such as "its kernel has no BTF".
 */
struct error *guest_layout_read(struct guest_memory *m, const struct guest_kernel *kernel,
				struct guest_layout *ret, struct kernel_rules **rules_ret);

/* Appends the guest's CPUs, under Xen's numbers for them or else under their APIC ids. */
void guest_list_cpus(struct guest_memory *m, const struct guest_layout *layout, bool under_xen,
		     guest_cpus *ret);

#endif
