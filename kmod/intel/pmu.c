// SPDX-License-Identifier: GPL-2.0-or-later
#include "pmu.h"

#include "../random.h"

#define ONE ((uint64_t)1)
/* Counters can overflow again while the handler runs, so it loops, at most this many times. */
#define MAX_ROUNDS 100

static bool is_fixed(const struct intel_event *event)
{
	return event->counter >= INTEL_FIRST_FIXED;
}

static uint32_t counter_msr(const struct intel_event *event)
{
	return is_fixed(event) ? INTEL_FIXED_CTR(event->counter - INTEL_FIRST_FIXED) :
				 INTEL_PMC(event->counter);
}

static uint64_t width_mask(const struct intel_pmu *pmu, const struct intel_event *event)
{
	return (ONE << (is_fixed(event) ? pmu->features.fixed_width :
					  pmu->features.general_width)) -
	       1;
}

static uint64_t read_msr(const struct intel_pmu *pmu, uint32_t msr)
{
	uint64_t value = 0;

	pmu->access->read(msr, &value);
	return value;
}

/* A counter that is already enabled belongs to the firmware or to another driver. */
static bool in_use(const struct intel_pmu *pmu)
{
	unsigned int i;

	for (i = 0; i < pmu->features.nr_general; i++) {
		if (read_msr(pmu, INTEL_PERFEVTSEL(i)) & INTEL_SELECT_ENABLE)
			return true;
	}
	return pmu->features.nr_fixed && (read_msr(pmu, INTEL_FIXED_CTR_CTRL) & 0x3333);
}

enum intel_status intel_pmu_init(struct intel_pmu *pmu, const struct intel_access *access,
				 const struct intel_event *events, unsigned int count,
				 uint64_t seed)
{
	enum intel_status status = intel_identify(access->cpuid, &pmu->features);
	unsigned int i;

	pmu->access = access;
	pmu->random = seed;
	pmu->ours = 0;
	pmu->nr_events = pmu->nr_saved = 0;
	pmu->running = pmu->throttled = false;
	if (status != INTEL_OK)
		return status;
	pmu->quirks = intel_find_quirks(access->cpuid, &pmu->features);
	for (i = 0; i < count; i++) {
		const struct intel_event *event = &events[i];
		uint64_t free = intel_counters_for(&pmu->features, event->config) & ~pmu->ours;

		if (event->counter >= 64 || !(free & ONE << event->counter) || !event->period ||
		    event->period > INTEL_MAX_PERIOD || (!event->user && !event->kernel) ||
		    intel_usable_period(&pmu->features, event->config, event->period) !=
			    event->period)
			return INTEL_INVALID;
		pmu->ours |= ONE << event->counter;
		pmu->totals[i] = pmu->loaded[i] = pmu->sampled[i] = 0;
		pmu->events[pmu->nr_events++] = *event;
	}
	return in_use(pmu) ? INTEL_IN_USE : INTEL_OK;
}

static bool save(struct intel_pmu *pmu, uint32_t msr)
{
	struct intel_saved *saved = &pmu->saved[pmu->nr_saved];

	saved->msr = msr;
	if (!pmu->access->read(msr, &saved->value))
		return false;
	pmu->nr_saved++;
	return true;
}

static bool change(struct intel_pmu *pmu, uint32_t msr, uint64_t value)
{
	return save(pmu, msr) && pmu->access->write(msr, value);
}

/* Restores in reverse order, so that GLOBAL_CTRL, which was saved first, is restored last. */
static void restore(struct intel_pmu *pmu)
{
	while (pmu->nr_saved) {
		const struct intel_saved *saved = &pmu->saved[--pmu->nr_saved];

		pmu->access->write(saved->msr, saved->value);
	}
}

/*
 * Sets a counter to overflow after @left events. Counters count up and interrupt when they wrap.
 * Bits above the counter's width must be written as zero.
 */
static bool load(struct intel_pmu *pmu, unsigned int index, uint32_t left)
{
	const struct intel_event *event = &pmu->events[index];

	left = intel_usable_period(&pmu->features, event->config, left);
	pmu->loaded[index] = -(uint64_t)left & width_mask(pmu, event);
	return pmu->access->write(counter_msr(event), pmu->loaded[index]);
}

/* With a fixed period, every sample of a loop whose length divides it would fall on one spot. */
static uint32_t next_period(struct intel_pmu *pmu, unsigned int index)
{
	const struct intel_event *event = &pmu->events[index];
	uint32_t half = event->varied ? event->period / 2 : 0, longest = event->period + half;

	return (longest < INTEL_MAX_PERIOD ? longest : INTEL_MAX_PERIOD) -
	       ovprof_random_below(&pmu->random, 2 * half + 1);
}

/* Adds the counter's increase since load() to its total, and returns the counter's value. */
static uint64_t collect(struct intel_pmu *pmu, unsigned int index)
{
	const struct intel_event *event = &pmu->events[index];
	uint64_t value = read_msr(pmu, counter_msr(event));

	pmu->totals[index] += (value - pmu->loaded[index]) & width_mask(pmu, event);
	return value;
}

static enum intel_status program(struct intel_pmu *pmu)
{
	uint64_t fixed_control = 0;
	unsigned int i;

	if (!change(pmu, INTEL_GLOBAL_CTRL, 0))
		return INTEL_FAULT;
	if (pmu->quirks.rtm_uses_counter_3 && (pmu->ours & ONE << 3) &&
	    !change(pmu, INTEL_TSX_FORCE_ABORT, read_msr(pmu, INTEL_TSX_FORCE_ABORT) | 1))
		return INTEL_FAULT;
	for (i = 0; i < pmu->nr_events; i++) {
		const struct intel_event *e = &pmu->events[i];
		uint64_t select = e->config | INTEL_SELECT_INTERRUPT | INTEL_SELECT_ENABLE |
				  (e->user ? INTEL_SELECT_USER : 0) |
				  (e->kernel ? INTEL_SELECT_KERNEL : 0);
		uint64_t control = INTEL_FIXED_INTERRUPT | (e->user ? INTEL_FIXED_USER : 0) |
				   (e->kernel ? INTEL_FIXED_KERNEL : 0);

		if (!save(pmu, counter_msr(e)) || !load(pmu, i, next_period(pmu, i)))
			return INTEL_FAULT;
		/* An emulator may accept every write, but always read back zero. */
		if (read_msr(pmu, counter_msr(e)) != pmu->loaded[i])
			return INTEL_NOT_WORKING;
		if (is_fixed(e))
			fixed_control |= control << 4 * (e->counter - INTEL_FIRST_FIXED);
		else if (!change(pmu, INTEL_PERFEVTSEL(e->counter), select))
			return INTEL_FAULT;
	}
	if (fixed_control && !change(pmu, INTEL_FIXED_CTR_CTRL, fixed_control))
		return INTEL_FAULT;
	return pmu->access->write(INTEL_GLOBAL_OVF_CTRL, pmu->ours) ? INTEL_OK : INTEL_FAULT;
}

enum intel_status intel_pmu_start(struct intel_pmu *pmu, uint32_t budget)
{
	enum intel_status status = in_use(pmu) ? INTEL_IN_USE : program(pmu);

	if (status != INTEL_OK) {
		restore(pmu);
		return status;
	}
	pmu->saved_lvt = pmu->access->read_lvt();
	pmu->budget = budget;
	pmu->throttled = false;
	pmu->running = true;
	pmu->access->write_lvt(INTEL_LVT_NMI);
	pmu->access->write(INTEL_GLOBAL_CTRL, pmu->ours);
	return INTEL_OK;
}

void intel_pmu_stop(struct intel_pmu *pmu)
{
	unsigned int i;

	if (!pmu->running)
		return;
	/* An NMI from here on must not start the counters again. */
	pmu->throttled = true;
	pmu->access->write(INTEL_GLOBAL_CTRL, 0);
	pmu->running = false;
	for (i = 0; i < pmu->nr_events; i++)
		collect(pmu, i);
	pmu->access->write(INTEL_GLOBAL_OVF_CTRL, pmu->ours);
	pmu->access->write_lvt(pmu->saved_lvt);
	restore(pmu);
}

/* Events counted between the overflow and this handler count toward the next period. */
static void reload(struct intel_pmu *pmu, unsigned int index)
{
	uint32_t period = next_period(pmu, index);
	uint64_t excess = collect(pmu, index);

	pmu->weights[index] = pmu->events[index].varied ? pmu->totals[index] - pmu->sampled[index] :
							  period;
	pmu->sampled[index] += pmu->weights[index];
	load(pmu, index, excess < period ? period - (uint32_t)excess : period);
}

static void unmask_if(const struct intel_pmu *pmu, enum intel_unmask now)
{
	if (pmu->quirks.unmask == now)
		pmu->access->write_lvt(INTEL_LVT_NMI);
}

unsigned int intel_pmu_interrupt(struct intel_pmu *pmu,
				 void (*overflowed)(unsigned int event, bool throttled, void *data),
				 void *data)
{
	unsigned int handled = 0, round, i;
	uint64_t status;

	if (!pmu->running)
		return 0;
	/* Delivery masks the LVT entry, so unmask it even if no overflow is pending. */
	unmask_if(pmu, INTEL_UNMASK_FIRST);
	pmu->access->write(INTEL_GLOBAL_CTRL, 0);
	status = read_msr(pmu, INTEL_GLOBAL_STATUS) & pmu->ours;
	for (round = 0; status && round < MAX_ROUNDS; round++) {
		pmu->access->write(INTEL_GLOBAL_OVF_CTRL, status);
		for (i = 0; i < pmu->nr_events; i++) {
			if (!(status & ONE << pmu->events[i].counter))
				continue;
			reload(pmu, i);
			pmu->throttled |= pmu->budget <= 1;
			pmu->budget -= pmu->budget > 0;
			overflowed(i, pmu->throttled, data);
			handled++;
		}
		status = read_msr(pmu, INTEL_GLOBAL_STATUS) & pmu->ours;
	}
	unmask_if(pmu, INTEL_UNMASK_BEFORE_ENABLING);
	if (!pmu->throttled)
		pmu->access->write(INTEL_GLOBAL_CTRL, pmu->ours);
	unmask_if(pmu, INTEL_UNMASK_LAST);
	return handled;
}

void intel_pmu_refill(struct intel_pmu *pmu, uint32_t budget)
{
	pmu->budget = budget;
	if (pmu->running && pmu->throttled) {
		pmu->throttled = false;
		pmu->access->write(INTEL_GLOBAL_CTRL, pmu->ours);
	}
}
