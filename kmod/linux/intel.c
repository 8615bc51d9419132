// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The back end for --source intel. It connects the driver in ../intel/ to the kernel: it registers
 * the NMI handler, runs the timer that refills the interrupt budget, and calls the driver on each
 * CPU.
 */
#include <asm/nmi.h>
#include <linux/cpu.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "compat.h"
#include "intel_platform.h"
#include "intel_reserve.h"
#include "session.h"

#define REFILLS_A_SECOND 100

static unsigned int intel_max_rate = 50000;
module_param(intel_max_rate, uint, 0644);
MODULE_PARM_DESC(intel_max_rate,
		 "Maximum interrupts per second on each CPU with the direct Intel driver");

struct intel_cpu {
	struct intel_pmu pmu;
	struct session_cpu *cpu;
	struct hrtimer refill;
	enum intel_status status;
	ktime_t started, elapsed;
};

static DEFINE_PER_CPU(struct intel_cpu *, active);
/* An overflow just before the counters stop can still deliver its NMI afterwards. */
static DEFINE_PER_CPU(bool, expects_stray);
static struct intel_features features;

struct interrupt {
	struct intel_cpu *intel;
	struct pt_regs *regs;
};

static uint32_t budget(void)
{
	return max(READ_ONCE(intel_max_rate) / REFILLS_A_SECOND, 1u);
}

static void overflowed(unsigned int event, bool throttled, void *data)
{
	const struct interrupt *interrupt = data;
	struct intel_cpu *intel = interrupt->intel;

	record_sample(intel->cpu, event, intel->pmu.weights[event], throttled, interrupt->regs);
}

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	struct interrupt interrupt = { this_cpu_read(active), regs };

	if (!interrupt.intel)
		return this_cpu_xchg(expects_stray, false);
	return intel_pmu_interrupt(&interrupt.intel->pmu, overflowed, &interrupt);
}

static enum hrtimer_restart refill(struct hrtimer *timer)
{
	intel_pmu_refill(&container_of(timer, struct intel_cpu, refill)->pmu, budget());
	hrtimer_forward_now(timer, NSEC_PER_SEC / REFILLS_A_SECOND);
	return HRTIMER_RESTART;
}

enum intel_status intel_backend_identify(struct intel_features *ret)
{
	return intel_identify(intel_platform_access.cpuid, ret);
}

static int to_errno(enum intel_status status)
{
	switch (status) {
	case INTEL_OK:
		return 0;
	case INTEL_IN_USE:
		return -EBUSY;
	case INTEL_INVALID:
		return -EINVAL;
	case INTEL_FAULT:
		return -EIO;
	default:
		return -ENODEV;
	}
}

static int attach(struct session *session)
{
	const struct ovprof_arm *request = &session->request;
	int err = to_errno(intel_backend_identify(&features));

	if (err)
		return err;
	if (request->nr_events > INTEL_MAX_EVENTS)
		return -EINVAL;
	for (unsigned int i = 0; i < request->nr_events; i++) {
		const struct ovprof_event *event = &request->events[i];

		if (event->type != PERF_TYPE_RAW || (event->flags & OVPROF_EVENT_FREQUENCY) ||
		    event->precise || event->config1 || event->config2 ||
		    event->period > INTEL_MAX_PERIOD)
			return -EINVAL;
	}
	err = intel_reserve_counters(features.nr_general);
	if (err)
		return err;
	err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, "ovprof");
	if (err)
		intel_release_counters(features.nr_general);
	return err;
}

static void detach(struct session *session)
{
	unregister_nmi_handler(NMI_LOCAL, "ovprof");
	intel_release_counters(features.nr_general);
}

/* The next three functions run on the CPU that they program, with interrupts disabled. */

static void init_here(void *data)
{
	struct intel_cpu *intel = data;
	const struct ovprof_arm *request = &intel->cpu->session->request;
	struct intel_event events[INTEL_MAX_EVENTS];

	for (unsigned int i = 0; i < request->nr_events; i++) {
		const struct ovprof_event *event = &request->events[i];

		events[i] = (struct intel_event){ event->config,
						  event->period,
						  event->counter,
						  event->flags & OVPROF_EVENT_USER,
						  event->flags & OVPROF_EVENT_KERNEL,
						  event->flags & OVPROF_EVENT_VARIED };
	}
	intel->status = intel_pmu_init(&intel->pmu, &intel_platform_access, events,
				       request->nr_events, get_random_u64());
}

static void start_here(void *data)
{
	struct intel_cpu *intel = data;

	this_cpu_write(active, intel);
	intel->status = intel_pmu_start(&intel->pmu, budget());
	if (intel->status != INTEL_OK) {
		this_cpu_write(active, NULL);
		return;
	}
	intel->started = ktime_get();
	hrtimer_start(&intel->refill, NSEC_PER_SEC / REFILLS_A_SECOND,
		      HRTIMER_MODE_REL_PINNED_HARD);
}

static void stop_here(void *unused)
{
	struct intel_cpu *intel = this_cpu_read(active);

	if (!intel)
		return;
	hrtimer_try_to_cancel(&intel->refill);
	this_cpu_write(expects_stray, true);
	this_cpu_write(active, NULL);
	intel_pmu_stop(&intel->pmu);
	intel->elapsed = ktime_get() - intel->started;
}

static int call_on(struct intel_cpu *intel, smp_call_func_t function)
{
	int err;

	cpus_read_lock();
	err = smp_call_function_single(intel->cpu->number, function, intel, 1);
	cpus_read_unlock();
	return err ?: to_errno(intel->status);
}

static int arm(struct session_cpu *cpu)
{
	struct intel_cpu *intel = kzalloc(sizeof(*intel), GFP_KERNEL);
	int err;

	if (!intel)
		return -ENOMEM;
	intel->cpu = cpu;
	hrtimer_setup(&intel->refill, refill, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	err = call_on(intel, init_here);
	if (err)
		kfree(intel);
	else
		cpu->backend_data = intel;
	return err;
}

static int start(struct session_cpu *cpu)
{
	return call_on(cpu->backend_data, start_here);
}

static void disarm(struct session_cpu *cpu)
{
	struct intel_cpu *intel = cpu->backend_data;

	call_on(intel, stop_here);
	hrtimer_cancel(&intel->refill);
	for (unsigned int i = 0; i < intel->pmu.nr_events; i++) {
		cpu->session->counts[i].value += intel->pmu.totals[i];
		cpu->session->counts[i].enabled += intel->elapsed;
		cpu->session->counts[i].running += intel->elapsed;
	}
	kfree(intel);
}

void intel_backend_cpu_going_down(unsigned int cpu)
{
	smp_call_function_single(cpu, stop_here, NULL, 1);
}

const struct backend intel_backend = { attach, detach, arm, start, disarm };
