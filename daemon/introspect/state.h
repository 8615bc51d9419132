/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is copied from an x86-64 Linux guest while its vCPU stands still, and the plan that says
 * where to find it. The BPF program includes this file too.
 *
 * All addresses are the guest's virtual addresses, unless they say otherwise. Every value in a
 * state is under the guest's control.
 */
#ifndef OVPROF_DAEMON_INTROSPECT_STATE_H
#define OVPROF_DAEMON_INTROSPECT_STATE_H

#include "kmod/stack_piece.h"

/* Offsets of fields in the guest kernel's structures, from its BTF. */
struct guest_offsets {
	uint32_t task_flags, task_stack, task_tid, task_pid, task_name, task_leader,
		task_start_time;
	uint32_t task_mm, task_thread_pointer;
	uint32_t task_in_exec; /* in bits */
	uint32_t mm_page_table, mm_id, mm_flushes, mm_code_pages, mm_stack_start, mm_tree;
	uint32_t mm_vdso_address, mm_vdso;
	uint32_t vma_start, vma_end, vma_flags, vma_mm, vma_file, vma_page;
	uint32_t file_inode, file_mount, file_dentry, dentry_inode;
	uint32_t inode_number, inode_seconds, inode_nanoseconds;
};

struct guest_plan {
	uint64_t page_table; /* the physical address of the kernel's own */
	uint32_t levels;
	uint32_t boot;			     /* copied to each state, to show which plan gave it */
	uint64_t current_task, top_of_stack; /* add a CPU's per-CPU offset to these */
	struct guest_offsets at;
};

/*
 * A version of a process's mappings. Linux counts TLB flushes for each address space, and it cannot
 * unmap code that has run without one. So if two stamps are equal, no code that has run was
 * unmapped between them, and the amount of read-only code is the same.
 */
struct guest_stamp {
	uint64_t id; /* unique within a boot, and new after each exec; or 0 if there is no address
			space */
	uint64_t flushes, code_pages;
};

/* One version of a file's contents. It has no padding. */
struct guest_file_key {
	uint64_t inode;	 /* the address of its struct inode, or of its struct vdso_image */
	uint64_t number; /* or GUEST_VDSO */
	uint64_t seconds, nanoseconds; /* its change time */
};

#define GUEST_VDSO UINT64_MAX

/* Executable memory in a process. If it is anonymous, the file is all zeros. */
struct guest_mapping {
	uint64_t start, end, offset;
	struct guest_file_key file;
	uint64_t mount, dentry; /* the file's path */
	uint64_t dentry_inode;	/* under overlayfs, this is not the file's own */
};

#define GUEST_NAME_SIZE 16

struct guest_state {
	uint64_t vm;   /* the address of KVM's struct for the guest, or 0 under Xen */
	uint32_t vcpu; /* KVM's number for it */
	uint32_t boot; /* the plan's, or 0 if none of the rest is known */
	int32_t pid, tid;
	bool in_exec;
	bool sp_is_stale;    /* KVM had not read it from the CPU */
	uint64_t start_time; /* of the process */
	char process[GUEST_NAME_SIZE], thread[GUEST_NAME_SIZE]; /* not always terminated */

	uint64_t mm;
	struct guest_stamp stamp;
	uint64_t pc;	      /* or 0, if KVM had not read it from the CPU */
	uint64_t entry_frame; /* where the kernel saves the task's user registers */
	/* What holds the user-mode pc: that of the vCPU, or else the one in the entry frame. Or
	 * zeros. */
	struct guest_mapping leaf;
};

/* By perf_event's numbers, which leave a gap for the flags and the segments. */
enum {
	GUEST_BP = 6,
	GUEST_SP = 7,
	GUEST_IP = 8,
	GUEST_R8 = 16,
	GUEST_R14 = 22,
	GUEST_NR_REGISTERS = 24,
};

struct guest_registers {
	uint64_t values[GUEST_NR_REGISTERS];
	bool ip_is_stale, sp_is_stale;
};

/* @general has the 16 general registers, by the numbers that instructions use for them. */
OVPROF_INLINE void guest_registers_set(struct guest_registers *registers, const uint64_t *general,
				       uint64_t ip)
{
	uint64_t *values = registers->values;

	values[0] = general[0];
	values[1] = general[3];
	values[2] = general[1];
	values[3] = general[2];
	values[4] = general[6];
	values[5] = general[7];
	values[GUEST_BP] = general[5];
	values[GUEST_SP] = general[4];
	values[GUEST_IP] = ip;
	__builtin_memcpy(&values[GUEST_R8], &general[8], 8 * sizeof(*values));
}

#endif
