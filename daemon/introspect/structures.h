/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a guest kernel's description of an address space. The BPF program includes this file too.
 *
 * Before including it, declare guest_word() and guest_take_failure(), as in memory.h. A read can
 * fail at any address: BPF cannot bring back a page that the host has swapped out.
 */
#ifndef OVPROF_DAEMON_INTROSPECT_STRUCTURES_H
#define OVPROF_DAEMON_INTROSPECT_STRUCTURES_H

#include "daemon/introspect/paging.h"
#include "daemon/introspect/state.h"

#define VMA_IS_EXECUTABLE 0x4
/* The top bit of the nanoseconds only says that someone has asked for the time. */
#define NANOSECONDS_MASK 0x3fffffff

/*
 * Mappings are kept in a maple tree. A node has a word, then the last address of each slot but the
 * last, and then the slots. A pointer to a node has the node's type in its low byte.
 */
#define MAPLE_NODE_SIZE 256ULL
#define MAPLE_MAX_DEPTH 6
#define MAPLE_MAX_SLOTS 16
#define MAPLE_SLOTS_WITH_GAPS 10

enum maple_type {
	MAPLE_LEAF = 1,
	MAPLE_BRANCH,
	MAPLE_BRANCH_WITH_GAPS,
};

OVPROF_INLINE uint64_t maple_address(uint64_t node)
{
	return node & ~(MAPLE_NODE_SIZE - 1);
}

OVPROF_INLINE enum maple_type maple_type_of(uint64_t node)
{
	return node >> 3 & 0xf;
}

OVPROF_INLINE unsigned int maple_slots(uint64_t node)
{
	return maple_type_of(node) == MAPLE_BRANCH_WITH_GAPS ? MAPLE_SLOTS_WITH_GAPS :
							       MAPLE_MAX_SLOTS;
}

/* What the slot of @node that covers @address holds. */
OVPROF_INLINE uint64_t maple_child(struct guest_memory *m, uint64_t node, uint64_t address)
{
	uint64_t slots = maple_slots(node), pivots = maple_address(node) + 8, i;

	for (i = 0; i < slots - 1; i++) {
		uint64_t last = guest_word(m, pivots + 8 * i);

		if (address <= last || (i && !last))
			break;
	}
	return guest_word(m, pivots + 8 * (slots - 1 + i));
}

OVPROF_INLINE void guest_read_stamp(struct guest_memory *m, const struct guest_offsets *at,
				    uint64_t mm, struct guest_stamp *ret)
{
	ret->flushes = guest_word(m, mm + at->mm_flushes);
	ret->code_pages = guest_word(m, mm + at->mm_code_pages);
	ret->id = guest_word(m, mm + at->mm_id);
}

OVPROF_INLINE void guest_read_file_key(struct guest_memory *m, const struct guest_offsets *at,
				       uint64_t inode, struct guest_file_key *ret)
{
	ret->inode = inode;
	ret->number = guest_word(m, inode + at->inode_number);
	ret->seconds = guest_word(m, inode + at->inode_seconds);
	ret->nanoseconds = guest_word(m, inode + at->inode_nanoseconds) & NANOSECONDS_MASK;
}

/* Returns false unless @vma is an executable mapping of @mm. *@ret must be zeroed. */
OVPROF_INLINE bool guest_read_mapping(struct guest_memory *m, const struct guest_offsets *at,
				      uint64_t mm, uint64_t vma, struct guest_mapping *ret)
{
	guest_take_failure(m);
	if (!(guest_word(m, vma + at->vma_flags) & VMA_IS_EXECUTABLE) ||
	    guest_word(m, vma + at->vma_mm) != mm)
		return false;
	uint64_t file = guest_word(m, vma + at->vma_file);

	ret->start = guest_word(m, vma + at->vma_start);
	ret->end = guest_word(m, vma + at->vma_end);
	if (file) {
		ret->offset = guest_word(m, vma + at->vma_page) * GUEST_PAGE_SIZE;
		ret->mount = guest_word(m, file + at->file_mount);
		ret->dentry = guest_word(m, file + at->file_dentry);
		ret->dentry_inode = guest_word(m, ret->dentry + at->dentry_inode);
		guest_read_file_key(m, at, guest_word(m, file + at->file_inode), &ret->file);
	} else if (ret->start == guest_word(m, mm + at->mm_vdso_address)) {
		ret->file.inode = guest_word(m, mm + at->mm_vdso);
		ret->file.number = GUEST_VDSO;
	}
	return !guest_take_failure(m) && ret->start < ret->end && !is_kernel_address(ret->end) &&
	       (ret->start | ret->end) % GUEST_PAGE_SIZE == 0;
}

#endif
