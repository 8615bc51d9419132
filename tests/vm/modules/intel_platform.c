// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stands in for the hardware under the Intel back end, in a guest with two CPUs. A timer on CPU 0
 * clocks CPU 1's model, and on an overflow sends CPU 1 a real NMI.
 */
#include <asm/apic.h>
#include <asm/irq_vectors.h>
#include <linux/hrtimer.h>
#include <linux/module.h>

#include "../../../kmod/linux/compat.h"
#include "../../../kmod/linux/intel_platform.h"
#include "../../../sim/intel_model.h"

#define TICK (200 * NSEC_PER_USEC)
#define CYCLES_A_TICK 10007

static struct intel_model models[2];
static struct hrtimer timer;
static atomic_t owner = ATOMIC_INIT(-1);

/* For the test: what the model did, and whether it pretends that the watchdog has the counters. */
static unsigned long cycles, nmis, faults;
static bool restored, taken;
module_param(cycles, ulong, 0444);
module_param(nmis, ulong, 0444);
module_param(faults, ulong, 0444);
module_param(restored, bool, 0444);
module_param(taken, bool, 0644);

/* An NMI may arrive while its own CPU holds the lock. Returns whether to unlock. */
static bool lock_models(void)
{
	int cpu = smp_processor_id();

	if (atomic_read(&owner) == cpu)
		return false;
	while (atomic_cmpxchg(&owner, -1, cpu) != -1)
		cpu_relax();
	return true;
}

#define with_model(expression)                                       \
	({                                                           \
		struct intel_model *m = &models[smp_processor_id()]; \
		bool locked_ = lock_models();                        \
		typeof(expression) result_ = (expression);           \
		if (locked_)                                         \
			atomic_set_release(&owner, -1);              \
		result_;                                             \
	})

static bool read_register(uint32_t msr, uint64_t *ret)
{
	return with_model(intel_model_read(m, msr, ret));
}

static bool write_register(uint32_t msr, uint64_t value)
{
	return with_model(intel_model_write(m, msr, value));
}

static uint32_t read_lvt(void)
{
	return with_model(m->lvt);
}

static void write_lvt(uint32_t value)
{
	with_model(m->lvt = value);
}

const struct intel_access intel_platform_access = { intel_model_cpuid, read_register,
						    write_register, read_lvt, write_lvt };

/*
 * Time stands still from an overflow to its acknowledgement, so that no NMI is merged with another.
 */
static bool clock_model(struct intel_model *m)
{
	bool nmi;

	if (m->global_status || !m->global_control || !m->fixed_control)
		return false;
	cycles += CYCLES_A_TICK;
	nmi = intel_model_count(m, 0x003c, false, CYCLES_A_TICK);
	nmi |= intel_model_count(m, 0x01cb, false, 1);
	nmis += nmi;
	return nmi;
}

static enum hrtimer_restart tick(struct hrtimer *unused)
{
	if (with_model(clock_model(m + 1)))
		apic->send_IPI(1, NMI_VECTOR);
	hrtimer_forward_now(&timer, TICK);
	return HRTIMER_RESTART;
}

static void start_timer(void *unused)
{
	hrtimer_start(&timer, TICK, HRTIMER_MODE_REL_PINNED_HARD);
}

int intel_platform_reserve(unsigned int nr_general)
{
	if (taken || nr_cpu_ids != ARRAY_SIZE(models))
		return -EBUSY;
	intel_model_reset(&models[0]);
	intel_model_reset(&models[1]);
	cycles = nmis = 0;
	hrtimer_setup(&timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	return smp_call_function_single(0, start_timer, NULL, 1);
}

void intel_platform_release(unsigned int nr_general)
{
	struct intel_model fresh;

	hrtimer_cancel(&timer);
	intel_model_reset(&fresh);
	faults = models[0].faults + models[1].faults;
	restored = !memcmp(&models[0], &fresh, sizeof(fresh)) &&
		   !memcmp(&models[1], &fresh, sizeof(fresh));
}
