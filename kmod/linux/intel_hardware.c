// SPDX-License-Identifier: GPL-2.0-or-later
#include <asm/apic.h>
#include <asm/nmi.h>

#include "compat.h"
#include "intel_platform.h"

static void run_cpuid(uint32_t leaf, uint32_t r[4])
{
	cpuid_count(leaf, 0, &r[0], &r[1], &r[2], &r[3]);
}

static bool read_register(uint32_t msr, uint64_t *ret)
{
	return rdmsrq_safe(msr, ret) == 0;
}

static bool write_register(uint32_t msr, uint64_t value)
{
	return wrmsrq_safe(msr, value) == 0;
}

/* apic_read() and apic_write() are static calls that a module cannot link to. */
static uint32_t read_lvt(void)
{
	return apic->read(APIC_LVTPC);
}

static void write_lvt(uint32_t value)
{
	apic->write(APIC_LVTPC, value);
}

const struct intel_access intel_platform_access = { run_cpuid, read_register, write_register,
						    read_lvt, write_lvt };

void intel_platform_release(unsigned int nr_general)
{
	while (nr_general--) {
		release_evntsel_nmi(INTEL_PERFEVTSEL(nr_general));
		release_perfctr_nmi(INTEL_PMC(nr_general));
	}
}

/* perf takes all of them with its first event, so holding them also keeps it off the fixed ones. */
int intel_platform_reserve(unsigned int nr_general)
{
	for (unsigned int i = 0; i < nr_general; i++) {
		bool has_counter = reserve_perfctr_nmi(INTEL_PMC(i));

		if (has_counter && reserve_evntsel_nmi(INTEL_PERFEVTSEL(i)))
			continue;
		if (has_counter)
			release_perfctr_nmi(INTEL_PMC(i));
		intel_platform_release(i);
		return -EBUSY;
	}
	return 0;
}
