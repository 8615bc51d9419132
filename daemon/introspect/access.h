/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a source of samples can do with its guests' memory, if the user has allowed it to be read.
 * Nothing here can write to a guest.
 */
#ifndef OVPROF_DAEMON_INTROSPECT_ACCESS_H
#define OVPROF_DAEMON_INTROSPECT_ACCESS_H

#include "base/error.h"
#include "daemon/introspect/state.h"
#include "symbols/kernel/guest.h"

/* A guest's RAM, by the addresses that its page tables hold. One thread uses it at a time. */
struct guest_ram {
	/* The bytes are within one page. */
	bool (*read)(struct guest_ram *ram, uint64_t address, void *data, size_t len);
	void (*close)(struct guest_ram *ram);
};

struct guest_cpu {
	uint32_t id;	  /* the hypervisor's number for it */
	uint64_t per_cpu; /* its offset for per-CPU variables */
};

typedef VEC(struct guest_cpu) guest_cpus;

/*
 * Only the sampling thread calls these. @vm is the Xen domain id, or the address of the struct kvm.
 * @number is the domain's number in the recording.
 */
struct guest_access {
	/* Returns NULL if the guest is gone. The result may outlive the source. */
	struct guest_ram *(*open)(struct guest_access *access, uint64_t vm, int32_t number);
	/* If set, finds the page table that one of the guest's vCPUs is using. */
	bool (*find_page_table)(struct guest_access *access, uint64_t vm, struct page_table *ret);
	/* From now on, the guest's samples come with a state that follows @plan; or with none, if
	 * it is NULL. */
	void (*follow)(struct guest_access *access, uint64_t vm, const struct guest_plan *plan,
		       const guest_cpus *cpus);
};

#endif
