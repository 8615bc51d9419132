/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The direct driver for one CPU's general and fixed counters. It knows no operating system, and
 * reaches registers only through `struct intel_access`, so it runs unchanged against a model. All
 * calls for one CPU are made on that CPU.
 */
#ifndef OVPROF_KMOD_INTEL_PMU_H
#define OVPROF_KMOD_INTEL_PMU_H

#include "cores.h"
#include "registers.h"

#define INTEL_MAX_GENERAL 8
#define INTEL_MAX_FIXED 3
#define INTEL_MAX_EVENTS (INTEL_MAX_GENERAL + INTEL_MAX_FIXED)
/* A write to a general counter has 32 bits, and extends their sign. */
#define INTEL_MAX_PERIOD 0x7fffffffu
/* Linux's stand-in for reference cycles, which only fixed counter 2 counts. */
#define INTEL_REFERENCE_CYCLES 0x0300

struct intel_access {
	void (*cpuid)(uint32_t leaf, uint32_t registers[4]);
	/* These return false on a fault. */
	bool (*read)(uint32_t msr, uint64_t *ret);
	bool (*write)(uint32_t msr, uint64_t value);
	uint32_t (*read_lvt)(void);
	void (*write_lvt)(uint32_t value);
};

struct intel_features {
	uint8_t version;
	uint8_t nr_general, general_width;
	uint8_t nr_fixed, fixed_width;
	uint8_t events; /* bit N: architectural event N is there */
	uint8_t family, model;
};
OVPROF_ASSERT_SIZE(intel_features, 8);

enum intel_status {
	INTEL_OK,
	INTEL_NOT_INTEL,
	INTEL_NO_PMU,
	INTEL_TOO_OLD,	   /* version 1 has no global registers */
	INTEL_NOT_WORKING, /* CPUID promises counters that hold no value */
	INTEL_IN_USE,
	INTEL_INVALID,
	INTEL_FAULT
};

/* Asks only CPUID, so it works in user space too. */
enum intel_status intel_identify(void (*cpuid)(uint32_t leaf, uint32_t registers[4]),
				 struct intel_features *ret);

/* What differs between CPUs beyond their features, and between the cores of a hybrid one. */
struct intel_quirks {
	enum intel_unmask unmask;
	bool rtm_uses_counter_3; /* unless transactions are made to abort */
};

/* For the core that runs @cpuid. */
struct intel_quirks intel_find_quirks(void (*cpuid)(uint32_t leaf, uint32_t registers[4]),
				      const struct intel_features *features);

enum intel_refusal {
	INTEL_NOT_REFUSED,
	INTEL_UNKNOWN_CONSTRAINTS, /* the model is unknown, and the event not architectural */
	INTEL_WOULD_LEAK	   /* see INTEL_LEAKS_TO_SIBLING */
};

/* Why the driver does not take @config, even if the CPU has such an event. */
enum intel_refusal intel_refusal_of(const struct intel_features *features, uint64_t config);
/*
 * The counters that can count @config, as bits of the global registers. On a hybrid CPU, those that
 * can on both kinds of core.
 */
uint64_t intel_counters_for(const struct intel_features *features, uint64_t config);
/* @period, or a nearby one if the CPU's errata rule it out for @config. */
uint32_t intel_usable_period(const struct intel_features *features, uint64_t config,
			     uint32_t period);
/*
 * Gives each event one of its @allowed counters, in @counters. If that cannot be done, returns a
 * mask of some events that have too few counters between them.
 */
uint64_t intel_assign(const uint64_t *allowed, unsigned int count, uint8_t *counters);

struct intel_event {
	uint64_t config;
	uint32_t period;
	uint8_t counter;
	bool user, kernel;
};

struct intel_pmu {
	const struct intel_access *access;
	struct intel_features features;
	struct intel_quirks quirks;
	struct intel_event events[INTEL_MAX_EVENTS];
	unsigned int nr_events;
	uint64_t ours; /* counters */
	uint64_t totals[INTEL_MAX_EVENTS], loaded[INTEL_MAX_EVENTS];
	uint32_t budget; /* interrupts left before the next refill */
	bool running, throttled;

	/* Every register that was written, as it was before. */
	struct intel_saved {
		uint32_t msr;
		uint64_t value;
	} saved[2 * INTEL_MAX_EVENTS + 3];
	unsigned int nr_saved;
	uint32_t saved_lvt;
};

/* Checks the events, and that nobody else uses the counters. Changes nothing. */
enum intel_status intel_pmu_init(struct intel_pmu *pmu, const struct intel_access *access,
				 const struct intel_event *events, unsigned int count);
/* If it fails, everything is as it was. */
enum intel_status intel_pmu_start(struct intel_pmu *pmu, uint32_t budget);
/* Restores every register. `totals` then holds the counts. */
void intel_pmu_stop(struct intel_pmu *pmu);

/*
 * The NMI handler. Calls @overflowed with the index of each event that did, and returns how many
 * there were; with 0, the NMI is someone else's. Once the budget is spent, the counters stay
 * frozen.
 */
unsigned int intel_pmu_interrupt(struct intel_pmu *pmu,
				 void (*overflowed)(unsigned int event, bool throttled, void *data),
				 void *data);
/* Call this at a steady rate, which with @budget bounds that of the interrupts. */
void intel_pmu_refill(struct intel_pmu *pmu, uint32_t budget);

#endif
