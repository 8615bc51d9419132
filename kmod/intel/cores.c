// SPDX-License-Identifier: GPL-2.0-or-later
#include "cores.h"

#define ANY_COUNTER 0xff
#define FIRST_FOUR 0x0f
#define ONLY(n) (1 << (n))

/* clang-format off */
#define CODES(first, last, counters) { first, last, 0, 0, counters }
#define CODE(code, counters) CODES(code, code, counters)
#define UNIT(code, unit_mask, counters) { code, code, 0xff, unit_mask, counters }
#define UNIT_BIT(code, bit, counters) { code, code, bit, bit, counters }
#define CONSTRAINTS(...) (const struct intel_constraint[]){ __VA_ARGS__, { 0 } }
#define NO_CONSTRAINTS CONSTRAINTS(CODES(0x00, 0xff, ANY_COUNTER))

static const struct intel_core core2 = {
	CONSTRAINTS(CODE(0x10, ONLY(0)), CODES(0x11, 0x13, ONLY(1)), CODE(0x14, ONLY(0)),
		    CODE(0x18, ONLY(0)), CODE(0x19, ONLY(1)), CODE(0xa1, ONLY(0)),
		    CODE(0xc9, ONLY(0)), CODE(0xcb, ONLY(0))),
	INTEL_UNMASK_FIRST, 0
};

static const struct intel_core nehalem = {
	CONSTRAINTS(CODES(0x40, 0x43, 0x03), CODE(0x48, 0x03), CODE(0x4e, 0x03), CODE(0x51, 0x03),
		    CODE(0x63, 0x03)),
	INTEL_UNMASK_FIRST, INTEL_PERIOD_AT_LEAST_32
};

static const struct intel_core westmere = {
	CONSTRAINTS(CODE(0x51, 0x03), CODE(0x60, ONLY(0)), CODE(0x63, 0x03), CODE(0xb3, ONLY(0))),
	INTEL_UNMASK_FIRST, 0
};

static const struct intel_core sandy_bridge = {
	CONSTRAINTS(CODE(0x48, ONLY(2)), UNIT(0xa3, 0x02, ONLY(2)), UNIT(0xa3, 0x04, FIRST_FOUR),
		    UNIT(0xa3, 0x05, FIRST_FOUR), UNIT(0xa3, 0x06, ONLY(2)),
		    UNIT(0xc0, 0x01, ONLY(1)), CODE(0xcd, ONLY(3)), CODES(0xd0, 0xd3, FIRST_FOUR)),
	INTEL_UNMASK_FIRST, INTEL_LEAKS_TO_SIBLING
};

static const struct intel_core ivy_bridge = {
	CONSTRAINTS(UNIT(0x48, 0x01, ONLY(2)), UNIT(0x79, 0x02, FIRST_FOUR),
		    UNIT(0x9c, 0x01, FIRST_FOUR), UNIT(0xa3, 0x02, FIRST_FOUR),
		    UNIT(0xa3, 0x04, FIRST_FOUR), UNIT(0xa3, 0x05, FIRST_FOUR),
		    UNIT(0xa3, 0x06, FIRST_FOUR), UNIT(0xa3, 0x08, ONLY(2)),
		    UNIT(0xa3, 0x0c, ONLY(2)), UNIT(0xc0, 0x01, ONLY(1)),
		    CODES(0xd0, 0xd3, FIRST_FOUR)),
	INTEL_UNMASK_FIRST, INTEL_LEAKS_TO_SIBLING
};

static const struct intel_core haswell = {
	CONSTRAINTS(UNIT(0x48, 0x01, ONLY(2)), UNIT(0xa3, 0x04, FIRST_FOUR),
		    UNIT(0xa3, 0x08, ONLY(2)), UNIT(0xa3, 0x0c, ONLY(2)), UNIT(0xc0, 0x01, ONLY(1)),
		    CODE(0xcd, ONLY(3)), CODES(0xd0, 0xd3, FIRST_FOUR)),
	INTEL_UNMASK_LAST,
	INTEL_LEAKS_TO_SIBLING | INTEL_PERIOD_AT_LEAST_32 | INTEL_RETIRED_AT_LEAST_128
};

static const struct intel_core broadwell = {
	CONSTRAINTS(UNIT(0x48, 0x01, ONLY(2)), UNIT_BIT(0xa3, 0x08, ONLY(2)),
		    CODE(0xcd, FIRST_FOUR), CODES(0xd0, 0xd2, FIRST_FOUR)),
	INTEL_UNMASK_LAST, INTEL_RETIRED_AT_LEAST_128 | INTEL_RETIRED_MULTIPLE_OF_64
};

static const struct intel_core skylake = {
	CONSTRAINTS(UNIT(0xc0, 0x01, ONLY(1)), CODE(0xc6, FIRST_FOUR), CODE(0xcd, FIRST_FOUR),
		    CODES(0xd0, 0xd2, FIRST_FOUR)),
	INTEL_UNMASK_LAST, 0
};

static const struct intel_core sunny_cove = {
	CONSTRAINTS(CODES(0x03, 0x0a, FIRST_FOUR), CODES(0x1f, 0x28, FIRST_FOUR),
		    CODE(0x32, FIRST_FOUR), CODES(0x48, 0x56, FIRST_FOUR),
		    CODES(0x60, 0x8b, FIRST_FOUR), UNIT(0xa3, 0x04, ANY_COUNTER),
		    UNIT(0xa3, 0x10, ANY_COUNTER), UNIT(0xa3, 0x14, ANY_COUNTER),
		    CODE(0xa3, FIRST_FOUR), CODES(0xa8, 0xb0, FIRST_FOUR),
		    CODES(0xb7, 0xbd, FIRST_FOUR), CODES(0xd0, 0xe6, FIRST_FOUR),
		    CODES(0xef, 0xf4, FIRST_FOUR)),
	INTEL_UNMASK_LAST, 0
};

/* Also Raptor Cove and Redwood Cove. */
static const struct intel_core golden_cove = {
	CONSTRAINTS(CODE(0x2e, ANY_COUNTER), CODE(0x3c, ANY_COUNTER), CODES(0x01, 0x8f, FIRST_FOUR),
		    UNIT(0xa3, 0x01, FIRST_FOUR), UNIT(0xa3, 0x02, FIRST_FOUR),
		    UNIT(0xa3, 0x05, FIRST_FOUR), UNIT(0xa3, 0x06, FIRST_FOUR),
		    UNIT(0xa3, 0x08, FIRST_FOUR), UNIT(0xa3, 0x0c, FIRST_FOUR),
		    UNIT(0xa4, 0x04, ONLY(0)), UNIT(0xa4, 0x08, ONLY(0)), UNIT(0xcd, 0x01, 0xfe),
		    UNIT(0xcd, 0x02, ONLY(0)), CODE(0xce, ONLY(0)), CODES(0xd0, 0xdf, FIRST_FOUR)),
	INTEL_UNMASK_LAST, 0
};

/* Also Cougar Cove. */
static const struct intel_core lion_cove = {
	CONSTRAINTS(CODE(0x20, FIRST_FOUR), UNIT(0x48, 0x01, ONLY(2)), UNIT(0x75, 0x01, ONLY(2)),
		    UNIT(0xa3, 0x08, ONLY(2)), UNIT(0xa3, 0x0c, ONLY(2)), UNIT(0xa4, 0x04, ONLY(0)),
		    UNIT(0xa4, 0x08, ONLY(0)), UNIT(0xa4, 0x10, ONLY(3)), UNIT(0xb1, 0x01, ONLY(3)),
		    UNIT(0xcd, 0x01, 0xfc), UNIT(0xcd, 0x02, 0x03), UNIT(0xd0, 0x87, ANY_COUNTER),
		    CODES(0xd0, 0xdf, FIRST_FOUR)),
	INTEL_UNMASK_LAST, 0
};

/* Also Coyote Cove. */
static const struct intel_core panther_cove = {
	CONSTRAINTS(CODE(0x20, FIRST_FOUR), UNIT(0x46, 0x04, FIRST_FOUR),
		    UNIT(0x46, 0x08, FIRST_FOUR), UNIT(0x47, 0x08, FIRST_FOUR),
		    UNIT(0x48, 0x01, FIRST_FOUR), UNIT(0x75, 0x02, FIRST_FOUR),
		    UNIT(0x76, 0x01, FIRST_FOUR), CODE(0x79, FIRST_FOUR), UNIT(0xa4, 0x04, ONLY(0)),
		    UNIT(0xa4, 0x08, ONLY(0)), UNIT(0xb1, 0x01, ONLY(3)),
		    UNIT(0xb2, 0x01, FIRST_FOUR), UNIT(0xb2, 0x02, FIRST_FOUR),
		    UNIT(0xcd, 0x01, 0xfc), UNIT(0xcd, 0x02, 0x03), CODE(0xce, ONLY(0)),
		    CODES(0xd0, 0xd1, FIRST_FOUR), CODE(0xd4, FIRST_FOUR), CODE(0xd6, FIRST_FOUR),
		    CODE(0xdf, FIRST_FOUR)),
	INTEL_UNMASK_LAST, 0
};

/* From Bonnell to Goldmont Plus, and Xeon Phi. */
static const struct intel_core early_atom = { NO_CONSTRAINTS, INTEL_UNMASK_FIRST, 0 };
static const struct intel_core tremont = { NO_CONSTRAINTS, INTEL_UNMASK_LAST, 0 };
/* Also Crestmont, Skymont and Darkmont. */
static const struct intel_core gracemont = { NO_CONSTRAINTS, INTEL_UNMASK_BEFORE_ENABLING, 0 };

static const struct intel_core arctic_wolf = {
	CONSTRAINTS(UNIT(0x75, 0x01, ONLY(0)), UNIT(0x75, 0x02, ONLY(1)), UNIT(0xb7, 0x01, ONLY(0)),
		    UNIT(0xb7, 0x02, ONLY(1)), UNIT(0xb7, 0x04, ONLY(2)), UNIT(0xb7, 0x08, ONLY(3)),
		    UNIT(0xd3, 0x21, ONLY(0)), UNIT(0xd3, 0x22, ONLY(0))),
	INTEL_UNMASK_BEFORE_ENABLING, 0
};

static const struct {
	uint8_t family, models[17]; /* terminated by 0 */
	struct intel_cores cores;
} cpus[] = {
	{ 6, { 0x0f, 0x16, 0x17, 0x1d }, { &core2, NULL } },
	{ 6, { 0x1a, 0x1e, 0x2e }, { &nehalem, NULL } },
	{ 6, { 0x25, 0x2c, 0x2f }, { &westmere, NULL } },
	{ 6, { 0x2a, 0x2d }, { &sandy_bridge, NULL } },
	{ 6, { 0x3a, 0x3e }, { &ivy_bridge, NULL } },
	{ 6, { 0x3c, 0x3f, 0x45, 0x46 }, { &haswell, NULL } },
	{ 6, { 0x3d, 0x47, 0x4f, 0x56 }, { &broadwell, NULL } },
	/* From Skylake to Comet Lake */
	{ 6, { 0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 }, { &skylake, NULL } },
	/* Ice Lake, Tiger Lake and Rocket Lake */
	{ 6, { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7 }, { &sunny_cove, NULL } },
	/* Sapphire, Emerald and Granite Rapids */
	{ 6, { 0x8f, 0xad, 0xae, 0xcf }, { &golden_cove, NULL } },
	/* Diamond Rapids */
	{ 19, { 0x01 }, { &panther_cove, NULL } },
	{ 6, { 0x1c, 0x26, 0x27, 0x35, 0x36, 0x37, 0x4a, 0x4c, 0x4d, 0x57, 0x5a, 0x5c, 0x5f, 0x75,
	       0x7a, 0x85 }, { &early_atom, NULL } },
	{ 6, { 0x86, 0x96, 0x9c }, { &tremont, NULL } },
	/* Alder Lake N, Sierra Forest, Grand Ridge and Clearwater Forest */
	{ 6, { 0xaf, 0xb6, 0xbe, 0xdd }, { &gracemont, NULL } },
	/* Alder Lake, Raptor Lake, Meteor Lake and Arrow Lake U */
	{ 6, { 0x97, 0x9a, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbf }, { &golden_cove, &gracemont } },
	/* Lunar Lake, Arrow Lake, Panther Lake and Wildcat Lake */
	{ 6, { 0xbd, 0xc5, 0xc6, 0xcc, 0xd5 }, { &lion_cove, &gracemont } },
	/* Nova Lake */
	{ 18, { 0x01, 0x03 }, { &panther_cove, &arctic_wolf } },
};
/* clang-format on */

const struct intel_cores *intel_cores_of(unsigned int family, unsigned int model)
{
	for (size_t i = 0; i < sizeof(cpus) / sizeof(*cpus); i++) {
		for (const uint8_t *known = cpus[i].models; *known; known++) {
			if (cpus[i].family == family && *known == model)
				return &cpus[i].cores;
		}
	}
	return NULL;
}

uint8_t intel_core_counters(const struct intel_core *core, uint64_t config)
{
	uint8_t code = config, unit_mask = config >> 8;

	for (const struct intel_constraint *c = core->constraints; c->counters; c++) {
		if (code >= c->first && code <= c->last && (unit_mask & c->bits) == c->value)
			return c->counters;
	}
	return ANY_COUNTER;
}
