/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the BPF program for KVM guests and its loader agree on. */
#ifndef OVPROF_DAEMON_CAPTURE_KVM_SETTINGS_H
#define OVPROF_DAEMON_CAPTURE_KVM_SETTINGS_H

#include "daemon/introspect/state.h"

/* Offsets in the host kernel's structures, from its BTF. They are all 0 until KVM has been loaded.
 */
struct kvm_offsets {
	uint32_t task_notifier, vcpu_notifier;
	uint32_t vcpu_vm, vcpu_id, vcpu_in_interrupt, vcpu_is_nested, vcpu_efer;
	uint32_t vcpu_registers, vcpu_ip, vcpu_valid_registers;
	uint32_t ip_bit;
	uint32_t vm_slots, slots_tree, slots_side, node_left, node_right;
	uint32_t slot_nodes, slot_first_page, slot_pages, slot_address;
};

struct kvm_settings {
	struct kvm_offsets at;
	struct ovprof_stack_limits limits;
};

#define MAX_MEMORY_SLOTS 32
#define MAX_FOLLOWED_GUESTS 1024
#define MAX_FOLLOWED_VCPUS 16384

/* A part of a guest's RAM, and where its VMM has that. */
struct memory_slot {
	uint64_t physical, size, address;
};

struct kvm_guest {
	struct guest_plan plan;
	struct memory_slot slots[MAX_MEMORY_SLOTS];
};

struct kvm_vcpu_key {
	uint64_t vm, id;
};

/* The address in the VMM of a guest's physical address, or 0. */
OVPROF_INLINE uint64_t address_in_vmm(const struct memory_slot slots[MAX_MEMORY_SLOTS],
				      uint64_t physical)
{
	for (int i = 0; i < MAX_MEMORY_SLOTS; i++) {
		if (physical - slots[i].physical < slots[i].size)
			return physical - slots[i].physical + slots[i].address;
	}
	return 0;
}

#endif
