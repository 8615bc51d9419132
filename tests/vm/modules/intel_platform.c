// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stands in for the hardware under the Intel back end, in a guest with two CPUs. A timer on CPU 0
 * clocks CPU 1's model, and on an overflow sends CPU 1 a real NMI.
 *
 * Writing the name of a design to the parameter `design` resets the models and starts the timer. Of
 * a hybrid CPU, CPU 1 is that core and CPU 0 the P-core. Any other word stops the timer, as is
 * needed before the module is unloaded. Reading it gives the cycles, NMIs, faults and violations so
 * far, and 1 if all registers are as they were at first.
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

static const uint16_t once_a_tick[] = { 0x01cb, 0x0011, 0x01d1, 0x04a4 };

static struct intel_model models[2] = { { intel_model_designs }, { intel_model_designs } };
static struct hrtimer timer;
static atomic_t owner = ATOMIC_INIT(-1);

static unsigned long cycles, nmis;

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

static void run_cpuid(uint32_t leaf, uint32_t registers[4])
{
	intel_model_cpuid(&models[raw_smp_processor_id()], leaf, registers);
}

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
	with_model((intel_model_write_lvt(m, value), true));
}

const struct intel_access intel_platform_access = { run_cpuid, read_register, write_register,
						    read_lvt, write_lvt };

/* Time stands still from an overflow to the end of its handler, so that no two NMIs merge. */
static bool clock_model(struct intel_model *m)
{
	bool nmi;

	if (m->global_status || m->awaits_unmask || !m->global_control || !m->fixed_control)
		return false;
	cycles += CYCLES_A_TICK;
	nmi = intel_model_count(m, 0x003c, false, CYCLES_A_TICK);
	for (unsigned int i = 0; i < ARRAY_SIZE(once_a_tick); i++)
		nmi |= intel_model_count(m, once_a_tick[i], false, 1);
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

static int choose_design(const char *name, const struct kernel_param *parameter)
{
	if (timer.base)
		hrtimer_cancel(&timer);
	for (const struct intel_model_design *design = intel_model_designs; design->name;
	     design++) {
		if (!sysfs_streq(name, design->name))
			continue;
		intel_model_reset(&models[0],
				  design->traits & INTEL_MODEL_E_CORE ? design - 1 : design);
		intel_model_reset(&models[1], design);
		cycles = nmis = 0;
		hrtimer_setup(&timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
		return smp_call_function_single(0, start_timer, NULL, 1);
	}
	return 0;
}

static bool is_restored(const struct intel_model *m)
{
	struct intel_model fresh;

	intel_model_reset(&fresh, m->design);
	return !memcmp(m, &fresh, INTEL_MODEL_REGISTERS_SIZE);
}

static int show_state(char *text, const struct kernel_param *parameter)
{
	return sprintf(text, "%lu %lu %u %u %d\n", cycles, nmis,
		       models[0].faults + models[1].faults,
		       models[0].violations + models[1].violations,
		       is_restored(&models[0]) && is_restored(&models[1]));
}
module_param_call(design, choose_design, show_state, NULL, 0600);
