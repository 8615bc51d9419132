// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/landmarks.h"

#include <ctype.h>

static const char *const names[LANDMARK_COUNT] = {
	[LANDMARK_CURRENT_TASK] = "current_task",
	[LANDMARK_TOP_OF_STACK] = "cpu_current_top_of_stack",
	[LANDMARK_PCPU_HOT] = "pcpu_hot",
	[LANDMARK_APIC_ID] = "x86_cpu_to_apicid",
	[LANDMARK_XEN_VCPU_ID] = "xen_vcpu_id",
	[LANDMARK_PER_CPU_OFFSETS] = "__per_cpu_offset",
	[LANDMARK_NR_CPUS] = "nr_cpu_ids",
	[LANDMARK_PAGE_TABLE] = "init_top_pgt",
	[LANDMARK_DIRECT_MAP] = "page_offset_base",
	[LANDMARK_PAGE_ARRAY] = "vmemmap_base",
	[LANDMARK_MODULES] = "modules",
	[LANDMARK_BTF] = "__start_BTF",
	[LANDMARK_BTF_END] = "__stop_BTF",
	[LANDMARK_ORC_ADDRESSES] = "__start_orc_unwind_ip",
	[LANDMARK_ORC_ADDRESSES_END] = "__stop_orc_unwind_ip",
	[LANDMARK_ORC_ENTRIES] = "__start_orc_unwind",
	[LANDMARK_ENTRY_TEXT] = "__entry_text_start",
	[LANDMARK_ENTRY_TEXT_END] = "__entry_text_end",
	[LANDMARK_INIT_TEXT_END] = "_einittext",
};

void landmarks_add(const struct kallsym *symbol, void *data)
{
	struct landmarks *landmarks = data;

	/* All of them are global, and a static variable can have the same name. */
	for (size_t i = 0; isupper((uint8_t)symbol->type) && i < LANDMARK_COUNT; i++) {
		if (symbol->name[0] == names[i][0] && streq(symbol->name, names[i]))
			landmarks->at[i] = symbol->address;
	}
}
