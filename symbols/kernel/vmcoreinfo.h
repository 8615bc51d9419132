/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads an x86-64 Linux kernel's symbols from the memory of a running guest. The kernel's
 * VMCOREINFO page, which exists for crash dumps, locates its text and its kallsyms tables. The
 * guest controls all of this data, so none of it is trusted.
 */
#ifndef OVPROF_SYMBOLS_KERNEL_VMCOREINFO_H
#define OVPROF_SYMBOLS_KERNEL_VMCOREINFO_H

#include "symbols/kernel/guest.h"

#define VMCOREINFO_MAGIC "OSRELEASE="
#define VMCOREINFO_SIZE 4096

/* One block of a guest's RAM. */
struct ram_block {
	/* Fails unless all of it lies within the block. */
	bool (*read)(const struct ram_block *memory, uint64_t offset, void *data, size_t len);
	uint64_t size;
};

struct error *vmcoreinfo_load_kernel(const char page[VMCOREINFO_SIZE],
				     const struct ram_block *memory, struct guest_kernel **ret);

#endif
