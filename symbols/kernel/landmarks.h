/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The few symbols of a running x86-64 Linux kernel, other than functions, from which everything
 * else in its memory can be found.
 */
#ifndef OVPROF_SYMBOLS_KERNEL_LANDMARKS_H
#define OVPROF_SYMBOLS_KERNEL_LANDMARKS_H

#include "symbols/kernel/kallsyms.h"

enum landmark {
	/* Per-CPU variables. From Linux 6.2 to 6.14, the first two are fields of the third. */
	LANDMARK_CURRENT_TASK,
	LANDMARK_TOP_OF_STACK,
	LANDMARK_PCPU_HOT,
	LANDMARK_APIC_ID,
	LANDMARK_XEN_VCPU_ID,

	LANDMARK_PER_CPU_OFFSETS,
	LANDMARK_NR_CPUS,
	LANDMARK_PAGE_TABLE,
	LANDMARK_DIRECT_MAP,
	LANDMARK_PAGE_ARRAY,
	LANDMARK_MODULES,
	LANDMARK_BTF,
	LANDMARK_BTF_END,
	LANDMARK_ORC_ADDRESSES,
	LANDMARK_ORC_ADDRESSES_END,
	LANDMARK_ORC_ENTRIES,
	LANDMARK_ENTRY_TEXT,
	LANDMARK_ENTRY_TEXT_END,
	LANDMARK_INIT_TEXT_END,
	LANDMARK_COUNT,
};

/* The address of each, or 0. A zeroed one has none. */
struct landmarks {
	uint64_t at[LANDMARK_COUNT];
};

/* A kallsym_fn. If @symbol is a landmark, stores its address in the struct landmarks @data. */
void landmarks_add(const struct kallsym *symbol, void *data);

#endif
