// SPDX-License-Identifier: GPL-2.0-or-later
/* Which events a PMU accepts, when each has a counter, and how fast it counts. */
#include <errno.h>

#include "daemon/events/generic.h"
#include "tests/model/model.h"

#define ROTATION (4 * NS_PER_MS)
#define IBS_MIN_PERIOD 0x90
#define SLOTS 0x0400

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static bool is_hardware(const struct counter *c, enum perf_hw_id id)
{
	return c->attr.type == PERF_TYPE_HARDWARE && c->attr.config == id;
}

static bool is_slots(const struct counter *c)
{
	return c->pmu->has_topdown_metrics && !is_generic(&c->attr) && c->attr.config == SLOTS;
}

static bool is_metric(const struct counter *c)
{
	return c->pmu->has_topdown_metrics && !is_generic(&c->attr) &&
	       (c->attr.config & 0xf8ff) == 0x8000;
}

static bool excludes_anything(const struct perf_event_attr *attr)
{
	return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	       attr->exclude_idle || attr->exclude_host || attr->exclude_guest;
}

/* perf_init_event(). A generic or raw event goes to the PMU whose type is PERF_TYPE_RAW, or else to
 * any. */
static int choose_pmu(struct counter *c)
{
	uint32_t extended = is_generic(&c->attr) ? c->attr.config >> 32 : 0;
	uint32_t type = extended ?: is_generic(&c->attr) ? PERF_TYPE_RAW : c->attr.type;

	if (extended)
		c->attr.config = (uint32_t)c->attr.config;
	for (const struct pmu *pmu = machine->pmus; pmu->name && !c->pmu; pmu++) {
		bool is_arm = pmu->kind == PMU_ARM || pmu->kind == PMU_APPLE;

		if (pmu->type == type && extended && is_arm && machine->kernel < 606)
			return ENOENT;
		if (pmu->type == type ||
		    (is_arm && type == PERF_TYPE_RAW && pmu_is_on(pmu, MAX(c->cpu, 0))))
			c->pmu = pmu;
	}
	return c->pmu && (c->cpu < 0 || pmu_is_on(c->pmu, c->cpu)) ? 0 : ENOENT;
}

static int check_intel(const struct counter *c)
{
	if (c->attr.precise_ip && !c->attr.sample_period)
		return EINVAL;
	if (is_metric(c) &&
	    (c->attr.sample_period || !is_slots(c->leader) || c->leader->attr.sample_period))
		return EINVAL;
	return 0;
}

/* forward_event_to_ibs() and perf_ibs_init(). */
static int check_amd(struct counter *c)
{
	if (!c->attr.precise_ip)
		return 0;
	if (c->attr.precise_ip > 2)
		return EOPNOTSUPP;
	if (!is_hardware(c, PERF_COUNT_HW_CPU_CYCLES))
		return ENOENT;
	c->pmu++;
	return excludes_anything(&c->attr) ||
			       (!c->attr.freq && c->attr.sample_period < IBS_MIN_PERIOD) ?
		       EINVAL :
		       0;
}

static int check_pmu(struct counter *c)
{
	_cleanup_free_ char *name = is_generic(&c->attr) ? generic_event_name(&c->attr) : NULL;
	_cleanup_free_ char *word = xasprintf(" %s ", name ?: "?");

	if (strstr(c->pmu->lacks ?: "", word))
		return c->pmu->kind == PMU_INTEL ? EINVAL : ENOENT;
	switch (c->pmu->kind) {
	case PMU_INTEL:
		return check_intel(c);
	case PMU_AMD:
		return check_amd(c);
	case PMU_APPLE:
		return c->attr.exclude_guest ? 0 : EOPNOTSUPP;
	case PMU_PACKAGE:
		return c->pid != -1 || c->attr.sample_period || excludes_anything(&c->attr) ?
			       EINVAL :
			       0;
	default:
		return 0;
	}
}

/* Some events have a counter of their own, which is one bit here. */
static unsigned int fixed_counter_for(const struct counter *c)
{
	if (c->pmu->kind == PMU_AMD || c->pmu->kind == PMU_IBS)
		return 0;
	if (is_hardware(c, PERF_COUNT_HW_CPU_CYCLES))
		return 1;
	if (is_hardware(c, PERF_COUNT_HW_INSTRUCTIONS) && c->pmu->kind != PMU_ARM)
		return 2;
	return is_slots(c) ? 4 : 0;
}

struct usage {
	unsigned int general, fixed;
};

static bool take_counter(struct usage *usage, const struct counter *c)
{
	unsigned int fixed = fixed_counter_for(c);

	if (fixed & ~usage->fixed)
		usage->fixed |= fixed;
	else if (!is_metric(c))
		usage->general++;
	return usage->general <= c->pmu->counters;
}

static bool take_group(struct usage *usage, const struct counter *leader)
{
	bool fits = true;

	vec_for_each(member, &counters) {
		if ((*member)->leader == leader)
			fits &= take_counter(usage, *member);
	}
	return fits;
}

int counter_check(struct counter *c)
{
	struct usage usage = {};
	int refusal = choose_pmu(c) ?: check_pmu(c);

	if (refusal || c->leader == c)
		return refusal;
	if (c->pmu != c->leader->pmu || c->pid != c->leader->pid || c->cpu != c->leader->cpu ||
	    c->attr.pinned || c->attr.exclusive)
		return EINVAL;
	return take_group(&usage, c->leader) && take_counter(&usage, c) ? 0 : EINVAL;
}

double counter_rate(const struct counter *c, int cpu)
{
	static const struct {
		uint64_t p_core, e_core;
		double share;
	} topdown[] = { { 0x8000, 0xc2, 0.4 },
			{ 0x8100, 0x73, 0.1 },
			{ 0x8200, 0x71, 0.2 },
			{ 0x8300, 0x74, 0.3 },
			{ 0x8700, 0, 0.15 } };
	double cycles = cpu == 0 ? 3 : 1,
	       slots = cycles * (cpu == 0 || c->pmu->cpus == ALL_CPUS ? 6 : 5);

	/* 40 W in units of 2^-32 J, or 1,000 MiB a second in lines of 64 bytes. */
	if (c->pmu->kind == PMU_PACKAGE)
		return streq(c->pmu->name, "power") ? 40 * 0x1p32 / 1e9 : 1000 * 16384 / 1e9;
	if (c->attr.exclude_host)
		return 0;
	if (is_hardware(c, PERF_COUNT_HW_CPU_CYCLES))
		return cycles;
	if (is_hardware(c, PERF_COUNT_HW_INSTRUCTIONS))
		return cycles * (cpu == 0 ? 2 : 1);
	array_for_each(event, topdown) {
		if (c->pmu->kind == PMU_INTEL && !is_generic(&c->attr) &&
		    c->attr.config == (c->pmu->has_topdown_metrics ? event->p_core : event->e_core))
			return slots * event->share;
	}
	return is_slots(c) ? slots : cycles / 100;
}

static bool competes(const struct counter *leader, const struct counter *c, int cpu)
{
	return leader->leader == leader && leader->pmu == c->pmu && leader->pid == c->pid &&
	       (leader->cpu < 0 || leader->cpu == cpu);
}

static size_t count_flexible_groups(const struct counter *c, int cpu)
{
	size_t count = 0;

	vec_for_each(leader, &counters)
		count += competes(*leader, c, cpu) && !(*leader)->attr.pinned;
	return count;
}

/* Pinned groups go first. The others go on in turn from the @turn-th, until one does not fit. */
static bool is_scheduled_in_turn(const struct counter *c, int cpu, size_t turn)
{
	_cleanup_vec_ counter_list flexible = {};
	struct usage usage = {};

	vec_for_each(leader, &counters) {
		if (!competes(*leader, c, cpu))
			continue;
		if (!(*leader)->attr.pinned)
			vec_push(&flexible, *leader);
		else if (take_group(&usage, *leader) && *leader == c->leader)
			return true;
	}
	for (size_t i = 0; i < flexible.len; i++) {
		const struct counter *leader = flexible.items[(turn + i) % flexible.len];

		if (!take_group(&usage, leader))
			break;
		if (leader == c->leader)
			return true;
	}
	return false;
}

bool counter_is_scheduled(const struct counter *c, int cpu, uint64_t time)
{
	return is_scheduled_in_turn(c, cpu, time / ROTATION);
}

double counter_share(const struct counter *c, int cpu)
{
	size_t turns = MAX(count_flexible_groups(c, cpu), 1), scheduled = 0;

	for (size_t turn = 0; turn < turns; turn++)
		scheduled += is_scheduled_in_turn(c, cpu, turn);
	return (double)scheduled / (double)turns;
}
