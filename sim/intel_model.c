// SPDX-License-Identifier: GPL-2.0-or-later
#include "intel_model.h"

#define LVT_MASKED 0x10000u

#define SANDY_BRIDGE "0123:04a3,05a3,d0-d3 2:02a3,06a3,48 1:01c0 3:cd"
#define HASWELL "2:0148,08a3,0ca3 1:01c0 3:cd 0123:04a3,d0-d3"
#define SKYLAKE "1:01c0 0123:d0-d2,cd,c6"
#define GOLDEN_COVE                                                                   \
	"01234567:2e,3c 0123:01-8f,01a3,02a3,05a3,06a3,08a3,0ca3,d0-df 1234567:01cd " \
	"0:04a4,08a4,02cd,ce"
#define PANTHER_COVE                                                         \
	"0123:20,79,0275,0176,d0,d1,d4,d6,df,01b2,02b2,0847,0446,0846,0148 " \
	"0:04a4,08a4,ce 234567:01cd 01:02cd 3:01b1"

const struct intel_model_design intel_model_designs[] = {
	{ "core2", 0x006f6, 2, 2, 40, 'e', "0:10,14,18,a1,c9,cb 1:11-13,19", 0 },
	{ "nehalem", 0x106a5, 3, 4, 48, 'e', "01:40-43,48,4e,51,63", INTEL_MODEL_MIN_32 },
	{ "westmere", 0x206c2, 3, 4, 48, 'e', "01:51,63 0:60,b3", 0 },
	{ "sandybridge", 0x206a7, 3, 4, 48, 'e', SANDY_BRIDGE, INTEL_MODEL_LEAKS },
	{ "sandybridge-one-thread", 0x206d7, 3, 8, 48, 'e', SANDY_BRIDGE, 0 },
	{ "ivybridge-one-thread", 0x306a9, 3, 8, 48, 'e',
	  "2:0148,08a3,0ca3 0123:0279,019c,02a3,04a3,05a3,06a3,d0-d3 1:01c0", 0 },
	{ "haswell", 0x306c3, 3, 4, 48, 'l', HASWELL,
	  INTEL_MODEL_LEAKS | INTEL_MODEL_MIN_32 | INTEL_MODEL_MIN_128 },
	{ "haswell-one-thread", 0x306f2, 3, 8, 48, 'l', HASWELL,
	  INTEL_MODEL_MIN_32 | INTEL_MODEL_MIN_128 },
	/* The x stands for any digit. */
	{ "broadwell-one-thread", 0x406f1, 3, 8, 48, 'l',
	  "2:0148,x8a3,x9a3,xaa3,xba3,xca3,xda3,xea3,xfa3 0123:d0-d2,cd",
	  INTEL_MODEL_MIN_128 | INTEL_MODEL_STEP_64 },
	{ "skylake", 0x506e3, 4, 4, 48, 'l', SKYLAKE, INTEL_MODEL_RTM },
	{ "skylake-one-thread", 0x50657, 4, 8, 48, 'l', SKYLAKE, 0 },
	{ "icelake", 0x706e5, 5, 8, 48, 'l',
	  "01234567:04a3,10a3,14a3 0123:03-0a,1f-28,32,48-56,60-8b,a3,a8-b0,b7-bd,d0-e6,ef,f0-f4",
	  0 },
	{ "sapphirerapids", 0x806f8, 5, 8, 48, 'l', GOLDEN_COVE, 0 },
	{ "diamondrapids", 0x400f10, 6, 8, 48, 'l', PANTHER_COVE, 0 },
	{ "goldmont", 0x506c9, 4, 4, 48, 'e', "", 0 },
	{ "tremont", 0x906c0, 5, 4, 48, 'l', "", 0 },
	{ "sierraforest", 0xa06f3, 5, 8, 48, 'm', "", 0 },
	{ "alderlake", 0x90672, 5, 6, 48, 'l', GOLDEN_COVE, 0 },
	{ "alderlake-e", 0x90672, 5, 6, 48, 'm', "", INTEL_MODEL_E_CORE },
	{ "lunarlake", 0xb06d1, 6, 8, 48, 'l',
	  "01234567:87d0 0123:20,d0-df 2:0148,0175,08a3,0ca3 0:04a4,08a4 3:10a4,01b1 234567:01cd 01:02cd",
	  0 },
	{ "lunarlake-e", 0xb06d1, 6, 8, 48, 'm', "", INTEL_MODEL_E_CORE },
	{ "novalake", 0x300f10, 6, 8, 48, 'l', PANTHER_COVE, 0 },
	{ "novalake-e", 0x300f10, 6, 8, 48, 'm', "0:01b7,0175,21d3,22d3 1:02b7,0275 2:04b7 3:08b7",
	  INTEL_MODEL_E_CORE },
	{ 0 },
};

/* Parses one event of a constraint list, and returns whether it matches @event. */
static bool read_event(const char **text, uint16_t event)
{
	unsigned int digits = 0, value = 0, known = 0, first = 0;

	for (; **text && **text != ',' && **text != ' '; ++*text, digits++) {
		char c = **text;

		value = value << 4 | (c > 'f' || c == '-' ? 0 : c >= 'a' ? c - 'a' + 10 : c - '0');
		known = known << 4 | (c == 'x' ? 0 : 0xf);
		first = c == '-' ? value >> 4 : first;
	}
	if (digits == 5)
		return (event & 0xffu) >= first && (event & 0xffu) <= (value & 0xff);
	return (event & known) == value;
}

unsigned int intel_model_counters(const struct intel_model_design *design, uint16_t event)
{
	unsigned int all = event & 0xff ? (1u << design->nr_general) - 1 : 0;
	const char *text = design->constraints;

	while (*text) {
		unsigned int counters = 0;

		for (text += *text == ' '; *text != ':'; text++)
			counters |= 1u << (*text - '0');
		while (*text == ':' || *text == ',') {
			text++;
			if (read_event(&text, event))
				return counters & all;
		}
	}
	return all;
}

static uint64_t width_mask(const struct intel_model *m)
{
	return (1ULL << m->design->width) - 1;
}

static uint64_t general_bits(const struct intel_model *m)
{
	return (1ULL << m->design->nr_general) - 1;
}

void intel_model_reset(struct intel_model *m, const struct intel_model_design *design)
{
	struct intel_model fresh = { .design = design, .lvt = LVT_MASKED };

	fresh.global_control = general_bits(&fresh);
	*m = fresh;
}

void intel_model_cpuid(const struct intel_model *m, uint32_t leaf, uint32_t registers[4])
{
	const struct intel_model_design *d = m->design;
	const uint32_t leaves[][5] = {
		{ 0x0, d->version < 5 ? 0xa : 0x1b, 0x756e6547, 0x6c65746e, 0x49656e69 },
		{ 0x1, d->signature, 0, 0, 0 },
		{ 0x7, 0, 0, 0, d->traits & INTEL_MODEL_RTM ? 0x2000 : 0 },
		{ 0xa, 7 << 24 | d->width << 16 | d->nr_general << 8 | d->version, 0, 0,
		  d->width << 5 | 3 },
		{ 0x1a, d->traits & INTEL_MODEL_E_CORE ? 0x20000001 : 0x40000001, 0, 0, 0 },
	};

	for (unsigned int i = 0; i < 4; i++) {
		registers[i] = 0;
		for (unsigned int row = 0; row < sizeof(leaves) / sizeof(*leaves); row++)
			registers[i] |= leaves[row][0] == leaf ? leaves[row][i + 1] : 0;
	}
}

static bool is_general_counter(const struct intel_model *m, uint32_t msr)
{
	return msr - 0xc1 < m->design->nr_general;
}

/*
 * Returns the register for @msr, and sets @writable to the bits that may be set in it. For an
 * unknown MSR, counts a fault and returns NULL.
 */
static uint64_t *find_register(struct intel_model *m, uint32_t msr, uint64_t *writable)
{
	bool has_any_thread = m->design->version == 3 || m->design->version == 4;
	uint64_t counter_bits = general_bits(m) | 7ULL << 32;

	if (is_general_counter(m, msr)) {
		*writable = ~0ULL;
		return &m->counters[msr - 0xc1];
	}
	if (msr - 0x186 < m->design->nr_general) {
		*writable = has_any_thread ? 0xffffffff : 0xffdfffff;
		return &m->selects[msr - 0x186];
	}
	if (msr == 0x10f && (m->design->traits & INTEL_MODEL_RTM)) {
		*writable = 1;
		return &m->force_abort;
	}
	switch (msr) {
	case 0x309:
	case 0x30a:
	case 0x30b:
		*writable = width_mask(m);
		return &m->fixed_counters[msr - 0x309];
	case 0x38d:
		*writable = has_any_thread ? 0xfff : 0xbbb;
		return &m->fixed_control;
	case 0x38f:
		*writable = counter_bits;
		return &m->global_control;
	case 0x38e:
	case 0x390:
		*writable = counter_bits | 3ULL << 62;
		return &m->global_status;
	default:
		m->faults++;
		return NULL;
	}
}

bool intel_model_read(struct intel_model *m, uint32_t msr, uint64_t *ret)
{
	uint64_t writable, *value = find_register(m, msr, &writable);

	*ret = value && msr != 0x390 ? *value : 0;
	return value != NULL;
}

static void check_period(struct intel_model *m, uint64_t counter, uint64_t select)
{
	uint64_t period = width_mask(m) + 1 - counter;
	unsigned int traits = m->design->traits;

	m->violations += (traits & INTEL_MODEL_MIN_32) && period < 32;
	if ((select & 0x40ffff) == 0x4001c0)
		m->violations += ((traits & INTEL_MODEL_MIN_128) && period < 128) ||
				 ((traits & INTEL_MODEL_STEP_64) && period % 64);
}

bool intel_model_write(struct intel_model *m, uint32_t msr, uint64_t value)
{
	uint64_t writable = 0, *target = find_register(m, msr, &writable);

	if (!target)
		return false;
	if (msr == 0x38e || (value & ~writable)) {
		m->faults++;
		return false;
	}
	if (msr == 0x390) {
		*target &= ~value;
	} else if (is_general_counter(m, msr)) {
		*target = (uint64_t)(int64_t)(int32_t)value & width_mask(m);
		check_period(m, *target, m->selects[msr - 0xc1]);
	} else {
		*target = value;
	}
	if (msr - 0x309 < 3)
		check_period(m, value, 0);
	if (msr == 0x38f && value)
		m->violations += m->unmasked_frozen && m->design->unmask == 'l';
	return true;
}

/*
 * An early unmask comes before the overflow is acknowledged, and a late one after the counters are
 * re-enabled. A throttling handler leaves the counters frozen, so a middle unmask cannot be told
 * from a late one until the next write to GLOBAL_CTRL.
 */
void intel_model_write_lvt(struct intel_model *m, uint32_t value)
{
	if (m->awaits_unmask && !(value & LVT_MASKED)) {
		m->violations += (m->design->unmask == 'e') != (m->global_status != 0) ||
				 (m->design->unmask == 'm' && m->global_control);
		m->unmasked_frozen = !m->global_control;
	}
	m->awaits_unmask = false;
	m->lvt = value;
}

/* Adds @count to @counter if it is enabled, and returns whether it wrapped. */
static bool advance(struct intel_model *m, uint64_t *counter, unsigned int bit, uint64_t count)
{
	uint64_t sum = *counter + count;

	if (!(m->global_control >> bit & 1))
		return false;
	*counter = sum & width_mask(m);
	m->global_status |= (uint64_t)(sum > width_mask(m)) << bit;
	return sum > width_mask(m);
}

bool intel_model_count(struct intel_model *m, uint16_t event, bool in_kernel, uint32_t count)
{
	static const uint16_t fixed_events[] = { 0x00c0, 0x003c, 0x0300 };
	unsigned int able = intel_model_counters(m->design, event), traits = m->design->traits;
	bool interrupt = false;

	m->unmasked_frozen = false;
	if ((traits & INTEL_MODEL_RTM) && !m->force_abort)
		able &= ~8u;
	if ((traits & INTEL_MODEL_LEAKS) && (event & 0xfc) == 0xd0)
		count *= 2;
	for (unsigned int i = 0; i < m->design->nr_general; i++) {
		uint64_t select = m->selects[i];

		if ((able >> i & 1) && (select & 0xffff) == event && (select >> 22 & 1) &&
		    (select >> (in_kernel ? 17 : 16) & 1))
			interrupt |= advance(m, &m->counters[i], i, count) && (select >> 20 & 1);
	}
	for (unsigned int i = 0; i < 3; i++) {
		uint64_t control = m->fixed_control >> 4 * i;

		if (event == fixed_events[i] && (control & (in_kernel ? 1 : 2)))
			interrupt |= advance(m, &m->fixed_counters[i], 32 + i, count) &&
				     (control & 8);
	}
	if (!interrupt || (m->lvt & LVT_MASKED) || (m->lvt & 0x700) != 0x400)
		return false;
	m->lvt |= LVT_MASKED;
	m->awaits_unmask = true;
	return true;
}
