// SPDX-License-Identifier: GPL-2.0-or-later
/* Detects a CPU's counters through CPUID, and assigns events to them. */
#include "pmu.h"

#define ONE ((uint64_t)1)
#define NR_ARCHITECTURAL_EVENTS 7
#define NR_COUNTERS (INTEL_FIRST_FIXED + INTEL_MAX_FIXED)
#define INSTRUCTIONS_RETIRED_ALL 0x01c0
/* A core with INTEL_LEAKS_TO_SIBLING has this many general counters if Hyper-Threading is on. */
#define COUNTERS_WITH_SIBLING 4

enum {
	EAX,
	EBX,
	ECX,
	EDX
};

static uint8_t at_most(uint32_t value, uint32_t limit)
{
	return value < limit ? value : limit;
}

enum intel_status intel_identify(void (*cpuid)(uint32_t leaf, uint32_t registers[4]),
				 struct intel_features *ret)
{
	struct intel_features none = { 0 };
	uint32_t r[4];

	*ret = none;
	cpuid(0, r);
	if (r[EBX] != 0x756e6547 || r[EDX] != 0x49656e69 || r[ECX] != 0x6c65746e) /* GenuineIntel */
		return INTEL_NOT_INTEL;
	if (r[EAX] < INTEL_CPUID_PERFMON)
		return INTEL_NO_PMU;
	cpuid(1, r);
	ret->family = r[EAX] >> 8 & 0xf;
	if (ret->family == 0xf)
		ret->family += r[EAX] >> 20 & 0xff;
	ret->model = (r[EAX] >> 4 & 0xf) | (r[EAX] >> 12 & 0xf0);
	cpuid(INTEL_CPUID_PERFMON, r);
	ret->version = r[EAX];
	ret->nr_general = at_most(r[EAX] >> 8 & 0xff, INTEL_MAX_GENERAL);
	ret->general_width = r[EAX] >> 16;
	/* A set bit means that the event is absent. */
	ret->events = ~r[EBX] & ((1u << at_most(r[EAX] >> 24, NR_ARCHITECTURAL_EVENTS)) - 1);
	if (!ret->version || !ret->nr_general || ret->general_width < 32 || ret->general_width > 63)
		return INTEL_NO_PMU;
	if (ret->version < 2)
		return INTEL_TOO_OLD;
	ret->fixed_width = r[EDX] >> 5;
	if (ret->fixed_width >= 32 && ret->fixed_width <= 63)
		ret->nr_fixed = at_most(r[EDX] & 0x1f, INTEL_MAX_FIXED);
	return INTEL_OK;
}

struct intel_quirks intel_find_quirks(void (*cpuid)(uint32_t leaf, uint32_t registers[4]),
				      const struct intel_features *features)
{
	const struct intel_cores *cores = intel_cores_of(features->family, features->model);
	struct intel_quirks quirks = { cores ? cores->core->unmask : INTEL_UNMASK_FIRST, false };
	uint32_t r[4];

	cpuid(INTEL_CPUID_FEATURES, r);
	quirks.rtm_uses_counter_3 = (r[EDX] & INTEL_HAS_TSX_FORCE_ABORT) &&
				    !(r[EDX] & INTEL_RTM_ALWAYS_ABORTS);
	cpuid(0, r);
	if (cores && cores->efficient && r[EAX] >= INTEL_CPUID_CORE_TYPE) {
		cpuid(INTEL_CPUID_CORE_TYPE, r);
		if (r[EAX] >> 24 == INTEL_CORE_TYPE_ATOM)
			quirks.unmask = cores->efficient->unmask;
	}
	return quirks;
}

/* Returns @config's bit in `features->events`, or 0 if it is not an architectural event. */
static unsigned int architectural_bit(uint64_t config)
{
	static const uint16_t events[NR_ARCHITECTURAL_EVENTS] = { 0x003c, 0x00c0, 0x013c, 0x4f2e,
								  0x412e, 0x00c4, 0x00c5 };

	for (unsigned int i = 0; i < NR_ARCHITECTURAL_EVENTS; i++) {
		if ((uint16_t)config == events[i])
			return 1u << i;
	}
	return 0;
}

enum intel_refusal intel_refusal_of(const struct intel_features *features, uint64_t config)
{
	const struct intel_cores *cores = intel_cores_of(features->family, features->model);
	uint8_t code = config;

	if (!cores)
		return code && !architectural_bit(config) ? INTEL_UNKNOWN_CONSTRAINTS :
							    INTEL_NOT_REFUSED;
	/* All CPUs put the event on the same counter, so each would also count its sibling's. */
	if ((cores->core->errata & INTEL_LEAKS_TO_SIBLING) && code >= 0xd0 && code <= 0xd3 &&
	    features->nr_general <= COUNTERS_WITH_SIBLING)
		return INTEL_WOULD_LEAK;
	return INTEL_NOT_REFUSED;
}

uint64_t intel_counters_for(const struct intel_features *features, uint64_t config)
{
	static const uint16_t fixed[INTEL_MAX_FIXED] = { 0x00c0, 0x003c, INTEL_REFERENCE_CYCLES };
	const struct intel_cores *cores = intel_cores_of(features->family, features->model);
	uint64_t counters = (ONE << features->nr_general) - 1;

	if ((config & ~(uint64_t)INTEL_SELECT_EVENT_BITS) || intel_refusal_of(features, config))
		return 0;
	/* Event code 0 marks a pseudo-event, which no general counter can count. */
	if (!(config & 0xff) || (architectural_bit(config) & ~features->events))
		counters = 0;
	if (cores)
		counters &= intel_core_counters(cores->core, config);
	if (cores && cores->efficient)
		counters &= intel_core_counters(cores->efficient, config);
	for (unsigned int i = 0; i < features->nr_fixed && i < INTEL_MAX_FIXED; i++) {
		if (config == fixed[i])
			counters |= ONE << (INTEL_FIRST_FIXED + i);
	}
	return counters;
}

uint32_t intel_usable_period(const struct intel_features *features, uint64_t config,
			     uint32_t period)
{
	const struct intel_cores *cores = intel_cores_of(features->family, features->model);
	unsigned int errata = cores ? cores->core->errata : 0;

	if ((uint16_t)config == INSTRUCTIONS_RETIRED_ALL) {
		if ((errata & INTEL_RETIRED_AT_LEAST_128) && period < 128)
			return 128;
		if (errata & INTEL_RETIRED_MULTIPLE_OF_64)
			return period & ~63u;
	}
	return (errata & INTEL_PERIOD_AT_LEAST_32) && period < 32 ? 32 : period;
}

struct matching {
	const uint64_t *allowed;
	uint8_t *counters;
	int owners[NR_COUNTERS];
	uint64_t tried_counters, tried_events;
};

/*
 * Finds a counter for @event, moving other events to different counters if necessary. Prefers free
 * counters to used ones, then fixed counters to general ones, then lower numbers.
 */
static bool place(struct matching *m, int event)
{
	m->tried_events |= ONE << event;
	for (int i = 0; i < 2 * NR_COUNTERS; i++) {
		int counter = (INTEL_FIRST_FIXED + i) % NR_COUNTERS;

		if (i < NR_COUNTERS && m->owners[counter] >= 0)
			continue;
		if (!(m->allowed[event] & ~m->tried_counters & ONE << counter))
			continue;
		m->tried_counters |= ONE << counter;
		if (m->owners[counter] < 0 || place(m, m->owners[counter])) {
			m->owners[counter] = event;
			m->counters[event] = counter;
			return true;
		}
	}
	return false;
}

uint64_t intel_assign(const uint64_t *allowed, unsigned int count, uint8_t *counters)
{
	struct matching m;
	unsigned int i;

	m.allowed = allowed;
	m.counters = counters;
	for (i = 0; i < NR_COUNTERS; i++)
		m.owners[i] = -1;
	for (i = 0; i < count; i++) {
		m.tried_counters = m.tried_events = 0;
		if (!place(&m, (int)i))
			return m.tried_events;
	}
	return 0;
}
