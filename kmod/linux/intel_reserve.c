// SPDX-License-Identifier: GPL-2.0-or-later
#include "intel_reserve.h"

#include <asm/nmi.h>
#include <linux/perf_event.h>

#include "../intel/registers.h"

void intel_release_counters(unsigned int nr_general)
{
	while (nr_general--) {
		release_evntsel_nmi(INTEL_PERFEVTSEL(nr_general));
		release_perfctr_nmi(INTEL_PMC(nr_general));
	}
}

/*
 * From performance monitoring version 6, the counters have a second set of MSR addresses, which the
 * kernel's reservations do not cover. Whether perf uses those addresses depends on the kernel, so
 * find out by opening a perf event.
 */
static bool perf_is_kept_out(void)
{
	struct perf_event_attr cycles = {
		.size = sizeof(cycles), .type = PERF_TYPE_RAW, .config = 0x003c, .disabled = 1
	};
	unsigned int cpu;

	for_each_online_cpu(cpu)
	{
		struct perf_event *event =
			perf_event_create_kernel_counter(&cycles, cpu, NULL, NULL, NULL);

		if (!IS_ERR(event)) {
			perf_event_release_kernel(event);
			return false;
		}
		/* ENOENT means that this CPU lacks the PMU, as an E-core does. Try the next CPU. */
		if (PTR_ERR(event) != -ENOENT)
			return PTR_ERR(event) == -EBUSY;
	}
	return true;
}

/*
 * perf reserves all the general counters when it opens its first event, and fails if it cannot. So
 * reserving them also keeps perf off the fixed counters.
 */
int intel_reserve_counters(unsigned int nr_general)
{
	for (unsigned int i = 0; i < nr_general; i++) {
		bool has_counter = reserve_perfctr_nmi(INTEL_PMC(i));

		if (has_counter && reserve_evntsel_nmi(INTEL_PERFEVTSEL(i)))
			continue;
		if (has_counter)
			release_perfctr_nmi(INTEL_PMC(i));
		intel_release_counters(i);
		return -EBUSY;
	}
	if (perf_is_kept_out())
		return 0;
	intel_release_counters(nr_general);
	return -ENOLCK;
}
