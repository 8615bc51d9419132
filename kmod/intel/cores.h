/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Facts about each Intel microarchitecture that CPUID does not report: which events need specific
 * counters, when to unmask the interrupt, and which periods are too short. They match those in
 * Linux 7.3's perf driver, arch/x86/events/intel/core.c.
 */
#ifndef OVPROF_KMOD_INTEL_CORES_H
#define OVPROF_KMOD_INTEL_CORES_H

#include "../types.h"

/* The point in the NMI handler at which the LVT entry must be unmasked. */
enum intel_unmask {
	INTEL_UNMASK_FIRST,
	INTEL_UNMASK_BEFORE_ENABLING, /* after acknowledging, while the counters are frozen */
	INTEL_UNMASK_LAST	      /* unmasking earlier makes Haswell send spurious NMIs */
};

enum intel_erratum {
	/* With Hyper-Threading, events 0xd0 to 0xd3 also add to the sibling's counter (HSD29). */
	INTEL_LEAKS_TO_SIBLING = 1,
	INTEL_PERIOD_AT_LEAST_32 = 2,
	/* The next two apply only to event 0x01c0 (HSW11, BDM11, BDM55). */
	INTEL_RETIRED_AT_LEAST_128 = 4,
	INTEL_RETIRED_MULTIPLE_OF_64 = 8
};

struct intel_constraint {
	uint8_t first, last; /* a range of event codes */
	uint8_t bits, value; /* applies if (unit mask & bits) == value */
	uint8_t counters;    /* mask of allowed general counters; 0 ends the list */
};

struct intel_core {
	const struct intel_constraint *constraints; /* the first match applies */
	enum intel_unmask unmask;
	unsigned int errata;
};

struct intel_cores {
	const struct intel_core *core;
	const struct intel_core *efficient; /* the E-core of a hybrid CPU, or NULL */
};

/* Returns NULL for an unknown model. */
const struct intel_cores *intel_cores_of(unsigned int family, unsigned int model);
/*
 * Returns the mask of general counters that can count @config. The mask may include counters that
 * @core does not have.
 */
uint8_t intel_core_counters(const struct intel_core *core, uint64_t config);

#endif
