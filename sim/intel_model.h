/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A software model of one Intel core's counter registers, for microarchitectures from Core 2 to
 * Nova Lake. Only the tests use it, and it is not installed.
 *
 * To be an independent check on the driver, it is written from Intel's description and the rules
 * that Linux follows, and shares no constants or tables with the driver. It is freestanding because
 * the tests also run it inside a kernel.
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
	 * Which counters can count which events, as "COUNTERS:EVENT,EVENT COUNTERS:...". COUNTERS
	 * has one digit for each counter. An EVENT is in hexadecimal, and is a code ("cd"), a range
	 * of codes ("d0-d3"), or a unit mask followed by a code ("01c0"). The first match applies.
	 */
	const char *constraints;
	unsigned int traits;
};

enum intel_model_trait {
	INTEL_MODEL_E_CORE = 1,	  /* a hybrid CPU's E-core; the previous design is its P-core */
	INTEL_MODEL_RTM = 2,	  /* counter 3 works only if transactions are forced to abort */
	INTEL_MODEL_LEAKS = 4,	  /* the sibling thread's events 0xd0 to 0xd3 are counted too */
	INTEL_MODEL_MIN_32 = 8,	  /* every period must be at least 32 */
	INTEL_MODEL_MIN_128 = 16, /* event 0x01c0's period must be at least 128 */
	INTEL_MODEL_STEP_64 = 32  /* event 0x01c0's period must be a multiple of 64 */
};

/* The first entry is Core 2. An entry with a NULL name ends the array. */
extern const struct intel_model_design intel_model_designs[];

struct intel_model {
	const struct intel_model_design *design;
	uint64_t counters[INTEL_MODEL_MAX_GENERAL], selects[INTEL_MODEL_MAX_GENERAL];
	uint64_t fixed_counters[3], fixed_control, global_control, global_status, force_abort;
	uint32_t lvt;
	bool awaits_unmask;   /* an NMI was delivered, and the LVT is not yet rewritten */
	bool unmasked_frozen; /* just unmasked while the counters were frozen */
	unsigned int faults;
	/* How often the driver broke the design's rules for unmasking or for periods. */
	unsigned int violations;
};

/* The size of the struct's register fields. Compare this many bytes to compare two models. */
#define INTEL_MODEL_REGISTERS_SIZE offsetof(struct intel_model, awaits_unmask)

void intel_model_reset(struct intel_model *m, const struct intel_model_design *design);
void intel_model_cpuid(const struct intel_model *m, uint32_t leaf, uint32_t registers[4]);
/* These return false, and count a fault, if the register or a written bit does not exist. */
bool intel_model_read(struct intel_model *m, uint32_t msr, uint64_t *ret);
bool intel_model_write(struct intel_model *m, uint32_t msr, uint64_t value);
void intel_model_write_lvt(struct intel_model *m, uint32_t value);

/*
 * Returns the mask of general counters that can count @event (unit mask << 8 | code). Other
 * counters ignore the event.
 */
unsigned int intel_model_counters(const struct intel_model_design *design, uint16_t event);
/*
 * Simulates @count occurrences of @event (unit mask << 8 | code, or 0x0300 for reference cycles).
 * Returns whether an NMI should be delivered, and if so masks the LVT entry.
 */
bool intel_model_count(struct intel_model *m, uint16_t event, bool in_kernel, uint32_t count);

#endif
