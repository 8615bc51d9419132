/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A register model of the counters of one Intel core, in designs from Core 2 to Nova Lake. It is
 * written from Intel's description and the rules that Linux keeps to, and not from the driver, so
 * it shares no constant or table with it. Freestanding, as the tests also run it inside a kernel.
 * It is no part of what users install.
 */
#ifndef OVPROF_SIM_INTEL_MODEL_H
#define OVPROF_SIM_INTEL_MODEL_H

#include "../kmod/types.h"

#define INTEL_MODEL_MAX_GENERAL 8

struct intel_model_design {
	const char *name;
	uint32_t signature; /* family and model, as in CPUID leaf 1 */
	uint8_t version, nr_general, width;
	/* When the LVT entry must be unmasked: 'e'arly, in the 'm'iddle, or 'l'ate. */
	char unmask;
	/*
	 * Which counters can count which events, as "COUNTERS:EVENT,EVENT COUNTERS:...". An event
	 * is a code, a range of codes, or a unit mask and a code, in hexadecimal. The first match
	 * holds.
	 */
	const char *constraints;
	unsigned int traits;
};

enum intel_model_trait {
	INTEL_MODEL_E_CORE = 1, /* of a hybrid CPU, whose P-core is the design before it */
	INTEL_MODEL_RTM = 2,	/* counter 3 counts nothing unless transactions are made to abort */
	INTEL_MODEL_LEAKS = 4,	/* the sibling thread's events 0xd0 to 0xd3 are counted too */
	INTEL_MODEL_MIN_32 = 8, /* no counter may be loaded with a shorter period */
	INTEL_MODEL_MIN_128 = 16, /* nor that of event 0x01c0, with one shorter than this */
	INTEL_MODEL_STEP_64 = 32  /* and its period must be a multiple of this */
};

/* The first is Core 2, and the last has no name. */
extern const struct intel_model_design intel_model_designs[];

struct intel_model {
	const struct intel_model_design *design;
	uint64_t counters[INTEL_MODEL_MAX_GENERAL], selects[INTEL_MODEL_MAX_GENERAL];
	uint64_t fixed_counters[3], fixed_control, global_control, global_status, force_abort;
	uint32_t lvt;
	bool awaits_unmask;   /* since it delivered an NMI */
	bool unmasked_frozen; /* and no time has passed since */
	unsigned int faults;
	unsigned int
		violations; /* of the design's order of unmasking, or of its limits on periods */
};

/* How much of it to compare, to see whether two have the same registers. */
#define INTEL_MODEL_REGISTERS_SIZE offsetof(struct intel_model, awaits_unmask)

void intel_model_reset(struct intel_model *m, const struct intel_model_design *design);
void intel_model_cpuid(const struct intel_model *m, uint32_t leaf, uint32_t registers[4]);
/* These return false, and count a fault, for a register or a bit that is not there. */
bool intel_model_read(struct intel_model *m, uint32_t msr, uint64_t *ret);
bool intel_model_write(struct intel_model *m, uint32_t msr, uint64_t value);
void intel_model_write_lvt(struct intel_model *m, uint32_t value);

/* The general counters that count an event, by its unit mask and code. The others ignore it. */
unsigned int intel_model_counters(const struct intel_model_design *design, uint16_t event);
/*
 * @count occurrences of an event, by its unit mask and code, or 0x0300 for reference cycles.
 * Returns whether an NMI is to be delivered, which masks the LVT entry.
 */
bool intel_model_count(struct intel_model *m, uint16_t event, bool in_kernel, uint32_t count);

#endif
