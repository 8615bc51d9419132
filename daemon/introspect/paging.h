/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Walks x86-64 page tables. The BPF program includes this file too. */
#ifndef OVPROF_DAEMON_INTROSPECT_PAGING_H
#define OVPROF_DAEMON_INTROSPECT_PAGING_H

#include "kmod/types.h"

#define GUEST_PAGE_SIZE 4096ULL
#define PAGE_IS_PRESENT 0x1ULL
#define PAGE_IS_WRITABLE 0x2ULL
#define PAGE_IS_LARGE 0x80ULL
#define PAGE_IS_DATA 0x8000000000000000ULL /* it is not executable */
#define PAGE_ADDRESS 0x000ffffffffff000ULL

/* A guest's virtual memory. The daemon and the BPF program each define it. */
struct guest_memory;

OVPROF_INLINE bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/*
 * Returns a page table entry for the 4 KiB at @address, or 0 if that is not mapped. @read_entry
 * takes a physical address, and returns 0 if it cannot be read.
 */
OVPROF_INLINE uint64_t walk_page_tables(struct guest_memory *m, uint64_t table, uint32_t levels,
					uint64_t address,
					uint64_t (*read_entry)(struct guest_memory *m,
							       uint64_t physical))
{
	uint64_t high = address >> (levels == 5 ? 56 : 47);

	if (high && high != UINT64_MAX >> (levels == 5 ? 56 : 47))
		return 0;
	for (unsigned int shift = levels == 5 ? 48 : 39; shift >= 12; shift -= 9) {
		uint64_t entry =
			read_entry(m, (table & PAGE_ADDRESS) + 8 * (address >> shift & 511));
		uint64_t within = ((1ULL << shift) - 1) & PAGE_ADDRESS;

		if (!(entry & PAGE_IS_PRESENT))
			return 0;
		if (shift == 12 || (shift <= 30 && (entry & PAGE_IS_LARGE)))
			return (entry & ~within) | (address & within);
		table = entry;
	}
	return 0;
}

#endif
