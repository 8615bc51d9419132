// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stacks/kernel_roles.h"

#include <fnmatch.h>

/* Frames of perf_event's own can come before the scheduler's. */
#define MAX_FRAMES_BEFORE_SCHEDULER 4
/* No pattern has a wildcard among this many letters at its start. */
#define LITERAL_PREFIX 4

enum role {
	ROLE_NONE,
	ROLE_SCHEDULER,
	ROLE_RETURN, /* from an interrupt; the work here is the thread's again */
	ROLE_IRQ,
	ROLE_SOFTIRQ,
	ROLE_IDLE,
	ROLE_COUNT,
};

static const char *const patterns[ROLE_COUNT][12] = {
	[ROLE_SCHEDULER] = { "__switch_to", "__schedule", "schedule", "schedule_timeout*",
			     "schedule_hrtimeout*", "schedule_preempt_disabled", "schedule_rtlock",
			     "io_schedule*", "preempt_schedule*", "__cond_resched*" },
	[ROLE_RETURN] = { "irqentry_exit*", "exit_to_user_mode*", "arm64_exit_to_user_mode*",
			  "do_notify_resume" },
	[ROLE_IRQ] = { "asm_common_interrupt", "common_interrupt", "asm_sysvec_*", "sysvec_*",
		       "fred_sysvec_*", "xen_pv_evtchn_do_upcall", "el0t_64_irq*", "el1h_64_irq*",
		       "el0_interrupt", "el1_interrupt" },
	[ROLE_SOFTIRQ] = { "handle_softirqs*", "__do_softirq" },
	[ROLE_IDLE] = { "do_idle" },
};

void kernel_roles_deinit(struct kernel_roles *roles)
{
	vec_deinit(&roles->ranges);
}

/* This runs for each of the kernel's functions, so it rules most out by their first letters. */
static enum role role_by_name(const char *name)
{
	if (!name || strnlen(name, LITERAL_PREFIX) < LITERAL_PREFIX)
		return ROLE_NONE;
	for (enum role role = ROLE_NONE; role < ROLE_COUNT; role++) {
		for (const char *const *pattern = patterns[role]; *pattern; pattern++) {
			if (**pattern == *name && memcmp(*pattern, name, LITERAL_PREFIX) == 0 &&
			    fnmatch(*pattern, name, 0) == 0)
				return role;
		}
	}
	return ROLE_NONE;
}

/* Returns false if the kernel has no names. */
static bool prepare(struct kernel_roles *roles, const struct image *core)
{
	if (core && core != roles->core) {
		const struct image_identity *identity = core->identity;

		roles->ranges.len = 0;
		vec_for_each(range, &identity->symtab.ranges) {
			enum role role =
				role_by_name(identity->symtab.symbols.items[range->value].name);

			if (role)
				vec_push(&roles->ranges, { range->start + identity->bias,
							   range->end + identity->bias, role });
		}
		roles->core = core;
	}
	return roles->ranges.len;
}

static enum role role_at(const struct kernel_roles *roles, uint64_t address)
{
	const struct range *range = vec_find_range(&roles->ranges, address);

	return range ? range->value : ROLE_NONE;
}

enum state kernel_roles_state(struct kernel_roles *roles, const struct machine *machine,
			      const struct sample_record *sample)
{
	struct cursor chain = sample->state_chain.size ? sample->state_chain : sample->kernel_chain;
	bool has_left_irq = false;

	if (sample->guest || sample->mode != MODE_KERNEL)
		return !sample->guest && sample->mode == MODE_USER ? STATE_RUNNING : STATE_UNKNOWN;
	if (!chain.size || !prepare(roles, machine->kernel.core))
		return STATE_UNKNOWN;
	for (bool is_caller = false; cursor_left(&chain); is_caller = true) {
		enum role role = role_at(roles, cursor_u64(&chain) - is_caller);

		has_left_irq |= role == ROLE_SCHEDULER || role == ROLE_RETURN;
		if (role == ROLE_IRQ && !has_left_irq)
			return STATE_IRQ;
		if (role == ROLE_SOFTIRQ)
			return STATE_SOFTIRQ;
		if (role == ROLE_IDLE)
			return STATE_IDLE;
	}
	return STATE_RUNNING;
}

size_t kernel_roles_switch_depth(struct kernel_roles *roles, const struct machine *machine,
				 const struct place *places, size_t depth)
{
	size_t switching = 0, at = 0;
	enum role role = ROLE_NONE;

	if (!prepare(roles, machine->kernel.core))
		return 0;
	for (; at < depth && places[at].image == roles->core; at++) {
		role = role_at(roles,
			       places[at].address - (places[at].role == PLACE_RETURN_ADDRESS));
		if (role == ROLE_SCHEDULER &&
		    (switching ? at == switching : at <= MAX_FRAMES_BEFORE_SCHEDULER))
			switching = at + 1;
	}
	if (role == ROLE_IRQ && at < depth && places[at].role == PLACE_EXACT)
		return at;
	return MIN(switching, depth - 1);
}
