/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What CPUID does not say about a design of core: which events need certain counters, when to
 * unmask the interrupt, and which periods are too short. The facts are those that Linux 7.3's own
 * driver goes by, in arch/x86/events/intel/core.c.
 */
#ifndef OVPROF_KMOD_INTEL_CORES_H
#define OVPROF_KMOD_INTEL_CORES_H

#include "../types.h"

/* Where in the NMI handler the LVT entry is unmasked. */
enum intel_unmask {
	INTEL_UNMASK_FIRST,
	INTEL_UNMASK_BEFORE_ENABLING, /* the overflows are acknowledged, and the counters frozen */
	INTEL_UNMASK_LAST	      /* any earlier, Haswell sends spurious NMIs */
};

enum intel_erratum {
	/* With Hyper-Threading, events 0xd0 to 0xd3 also add to the sibling's counter (HSD29). */
	INTEL_LEAKS_TO_SIBLING = 1,
	INTEL_PERIOD_AT_LEAST_32 = 2,
	/* These two are for event 0x01c0 only (HSW11, BDM11, BDM55). */
	INTEL_RETIRED_AT_LEAST_128 = 4,
	INTEL_RETIRED_MULTIPLE_OF_64 = 8
};

struct intel_constraint {
	uint8_t first, last; /* event codes */
	uint8_t bits, value; /* it applies if these bits of the unit mask have this value */
	uint8_t counters;    /* the general ones, as a mask; 0 ends a list */
};

struct intel_core {
	const struct intel_constraint *constraints; /* the first that matches applies */
	enum intel_unmask unmask;
	unsigned int errata;
};

struct intel_cores {
	const struct intel_core *core;
	const struct intel_core *efficient; /* the E-core of a hybrid CPU, or NULL */
};

/* NULL for a model that is not known. */
const struct intel_cores *intel_cores_of(unsigned int family, unsigned int model);
/* The general counters of @core that can count @config, if it has that many. */
uint8_t intel_core_counters(const struct intel_core *core, uint64_t config);

#endif
