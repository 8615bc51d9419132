// SPDX-License-Identifier: GPL-2.0-or-later
#include <asm/apic.h>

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
