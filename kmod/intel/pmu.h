/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The direct driver for one CPU's general and fixed counters. It does not depend on an operating
 * system, and accesses registers only through `struct intel_access`, so the tests can run it
 * unchanged against a software model. Each intel_pmu_*() call must run on the CPU that it programs.
 */
#ifndef OVPROF_KMOD_INTEL_PMU_H
#define OVPROF_KMOD_INTEL_PMU_H

#include "cores.h"
#include "registers.h"

#define INTEL_MAX_GENERAL 8
#define INTEL_MAX_FIXED 3
#define INTEL_MAX_EVENTS (INTEL_MAX_GENERAL + INTEL_MAX_FIXED)
/* A write to a general counter takes 32 bits and sign-extends them. */
#define INTEL_MAX_PERIOD 0x7fffffffu
/* Linux's pseudo-encoding for reference cycles, which only fixed counter 2 can count. */
#define INTEL_REFERENCE_CYCLES 0x0300

struct intel_access {
	void (*cpuid)(uint32_t leaf, uint32_t registers[4]);
	/* read() and write() return false if the access faults. */
	bool (*read)(uint32_t msr, uint64_t *ret);
	bool (*write)(uint32_t msr, uint64_t value);
	uint32_t (*read_lvt)(void);
	void (*write_lvt)(uint32_t value);
};

struct intel_features {
	uint8_t version;
	uint8_t nr_general, general_width;
	uint8_t nr_fixed, fixed_width;
	uint8_t events; /* bit N is set if architectural event N is available */
	uint8_t family, model;
};
OVPROF_ASSERT_SIZE(intel_features, 8);

enum intel_status {
	INTEL_OK,
	INTEL_NOT_INTEL,
	INTEL_NO_PMU,
	INTEL_TOO_OLD,	   /* version 1 has no global registers */
	INTEL_NOT_WORKING, /* CPUID lists counters, but they do not keep a written value */
	INTEL_IN_USE,
	INTEL_INVALID,
	INTEL_FAULT
};

/* Fills in @ret. This uses only CPUID, so it also works in user space. */
enum intel_status intel_identify(void (*cpuid)(uint32_t leaf, uint32_t registers[4]),
				 struct intel_features *ret);

/* Model-specific behaviour. On a hybrid CPU, it can differ between the core types. */
struct intel_quirks {
	enum intel_unmask unmask;
	bool rtm_uses_counter_3; /* TSX corrupts counter 3 unless forced to abort */
};

/* Returns the quirks of the core on which @cpuid runs. */
struct intel_quirks intel_find_quirks(void (*cpuid)(uint32_t leaf, uint32_t registers[4]),
				      const struct intel_features *features);

enum intel_refusal {
	INTEL_NOT_REFUSED,
	INTEL_UNKNOWN_CONSTRAINTS, /* unknown model, and not an architectural event */
	INTEL_WOULD_LEAK	   /* see INTEL_LEAKS_TO_SIBLING */
};

/* Returns why the driver refuses @config even though the CPU may have the event. */
enum intel_refusal intel_refusal_of(const struct intel_features *features, uint64_t config);
/*
 * Returns the counters that can count @config, as a mask in the layout of GLOBAL_CTRL. On a hybrid
 * CPU, a counter is included only if it can count @config on both core types.
 */
uint64_t intel_counters_for(const struct intel_features *features, uint64_t config);
/* Returns @period, or a nearby period if the CPU's errata rule @period out for @config. */
uint32_t intel_usable_period(const struct intel_features *features, uint64_t config,
			     uint32_t period);
/*
 * Assigns each event i a counter from the mask allowed[i], and stores it in counters[i]. Returns 0
 * on success. Otherwise returns a mask of events that together have too few usable counters.
 */
uint64_t intel_assign(const uint64_t *allowed, unsigned int count, uint8_t *counters);

struct intel_event {
	uint64_t config;
	uint32_t period;
	uint8_t counter;
	bool user, kernel;
	bool varied; /* each period is random, from half of `period` to one and a half times it */
};

struct intel_pmu {
	const struct intel_access *access;
	struct intel_features features;
	struct intel_quirks quirks;
	struct intel_event events[INTEL_MAX_EVENTS];
	unsigned int nr_events;
	uint64_t ours; /* mask of the counters that the events use */
	uint64_t totals[INTEL_MAX_EVENTS], loaded[INTEL_MAX_EVENTS];
	/* The weight of each event's latest sample, and the sum of its samples' weights. */
	uint64_t weights[INTEL_MAX_EVENTS], sampled[INTEL_MAX_EVENTS];
	uint64_t random;
	uint32_t budget; /* interrupts left before the next refill */
	bool running, throttled;

	/* The original value of every register that the driver has written. */
	struct intel_saved {
		uint32_t msr;
		uint64_t value;
	} saved[2 * INTEL_MAX_EVENTS + 3];
	unsigned int nr_saved;
	uint32_t saved_lvt;
};

/*
 * Validates the events, and checks that the counters are unused. Writes no register. @seed starts
 * the sequence of varied periods.
 */
enum intel_status intel_pmu_init(struct intel_pmu *pmu, const struct intel_access *access,
				 const struct intel_event *events, unsigned int count,
				 uint64_t seed);
/* Starts counting, with a budget of @budget interrupts. On failure, restores all registers. */
enum intel_status intel_pmu_start(struct intel_pmu *pmu, uint32_t budget);
/* Stops counting and restores all registers. Afterwards, `totals` holds the final counts. */
void intel_pmu_stop(struct intel_pmu *pmu);

/*
 * The NMI handler. Calls @overflowed with the index of each event that overflowed, and returns the
 * number of overflows. A result of 0 means that the NMI came from another source. During the call,
 * `weights` has the number of events that the sample stands for.
 *
 * Each overflow uses one unit of the budget. When the budget runs out, the counters stay frozen
 * until intel_pmu_refill().
 */
unsigned int intel_pmu_interrupt(struct intel_pmu *pmu,
				 void (*overflowed)(unsigned int event, bool throttled, void *data),
				 void *data);
/*
 * Resets the budget to @budget, and restarts the counters if they were throttled. Call this
 * periodically, to limit the interrupt rate to @budget per period.
 */
void intel_pmu_refill(struct intel_pmu *pmu, uint32_t budget);

#endif
