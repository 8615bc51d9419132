// SPDX-License-Identifier: MIT OR GPL-2.0-or-later
/*
 * Every access to the monitor follows the same steps: freeze the counters, add their increases to
 * the 64-bit totals, reload them, and unfreeze them.
 *
 * PMC0 always runs, and overflows at the next clock sample or the next heartbeat (about once a
 * millisecond), whichever comes first. So a 32-bit counter cannot wrap unnoticed, as long as its
 * event occurs at most once per cycle.
 */
#include "ovprof.h"

#ifndef OVPROF_DISABLE
#include "../firmware/agent.h"
#include "registers.h"

#ifndef OVPROF_READ
/* NOLINTNEXTLINE(*-int-to-ptr) */
#define OVPROF_REGISTER(offset) (*(volatile uint32_t *)(uintptr_t)(MSC8251_MONITOR_BASE + (offset)))
#define OVPROF_READ(offset) OVPROF_REGISTER(offset)
#define OVPROF_WRITE(offset, value) (OVPROF_REGISTER(offset) = (value))
#endif

/*
 * A carry takes a few cycles to reach the upper counter of a chain. The driver waits for it by
 * reading a register this many times.
 */
#ifndef OVPROF_CARRY_READS
#define OVPROF_CARRY_READS 8
#endif

#define HEARTBEAT_SHIFT 10
#define SHORTEST_HEARTBEAT 4096
#define PROBE_READS 16
#define PROBE_PATTERN 0x2a5a5a5au

static struct ovprof_control *const control = &ovprof_control.control;

static struct {
	uint32_t heartbeat; /* in cycles */
	uint32_t low, high; /* the register offsets of PMC0's two words */
	uint32_t nr_slots;  /* how many slots are counting now */
	bool in_region, has_chain;
	volatile bool busy;
	uint32_t loaded[OVPROF_MAX_SLOTS]; /* the value loaded into each low word */
	uint32_t left[OVPROF_MAX_SLOTS];   /* events until the next sample */
} driver;

static uint64_t gain_of(uint32_t index)
{
	const struct ovprof_slot *slot = &control->armed.slots[index];
	uint32_t low = OVPROF_READ(index ? MSC8251_PMC(slot->counter) : driver.low);
	uint32_t high = 0;

	if (!index)
		high = OVPROF_READ(driver.high) - (MSC8251_OVERFLOW - 1);
	else if (slot->high_counter)
		high = OVPROF_READ(MSC8251_PMC(slot->high_counter));
	else
		return low - driver.loaded[index];
	return ((uint64_t)high << 32 | low) - driver.loaded[index];
}

static void collect(uint32_t pc)
{
	uint64_t gains[OVPROF_MAX_SLOTS];
	uint32_t count = driver.nr_slots, i;

	for (i = 0; driver.has_chain && i < OVPROF_CARRY_READS; i++)
		(void)OVPROF_READ(MSC8251_PMGC);
	for (i = 0; i < count; i++) {
		gains[i] = gain_of(i);
		control->status.totals[i] += gains[i];
	}
	/* Events beyond the end of one period count toward the next period. */
	for (i = 0; i < count; i++) {
		uint32_t period = control->armed.slots[i].period;

		for (; period && gains[i] >= driver.left[i]; driver.left[i] = period) {
			gains[i] -= driver.left[i];
			ovprof_agent_record(i, pc);
		}
		driver.left[i] -= (uint32_t)gains[i];
	}
}

/* Reloads the counters. This also clears their top bits, which ends the overflow condition. */
static void load(void)
{
	const struct ovprof_slot *slots = control->armed.slots;
	uint32_t cycles = driver.heartbeat, i;

	if (driver.nr_slots && slots[0].period && driver.left[0] < cycles)
		cycles = driver.left[0];
	driver.loaded[0] = 0 - cycles;
	OVPROF_WRITE(driver.high, MSC8251_OVERFLOW - 1);
	OVPROF_WRITE(driver.low, driver.loaded[0]);
	for (i = 1; i < driver.nr_slots; i++) {
		driver.loaded[i] = slots[i].period ? MSC8251_OVERFLOW - driver.left[i] : 0;
		OVPROF_WRITE(MSC8251_PMC(slots[i].counter), driver.loaded[i]);
		if (slots[i].high_counter)
			OVPROF_WRITE(MSC8251_PMC(slots[i].high_counter), 0);
	}
}

static void select_event(uint32_t counter, uint32_t select, uint32_t threshold, uint32_t flags)
{
	OVPROF_WRITE(MSC8251_PMLCB(counter), threshold);
	OVPROF_WRITE(MSC8251_PMLCA(counter), select << MSC8251_PMLCA_EVENT_SHIFT | flags);
}

/* Starts or stops the armed events, according to the state and to whether we are in a region. */
static void program(void)
{
	const struct ovprof_request *armed = &control->armed;
	bool wanted = driver.in_region || !(armed->flags & OVPROF_REGIONS_ONLY);
	uint32_t i;

	driver.nr_slots = control->status.state == OVPROF_RUNNING && wanted ? armed->nr_slots : 0;
	driver.has_chain = false;
	for (i = 1; i <= MSC8251_LAST_COUNTER; i++)
		OVPROF_WRITE(MSC8251_PMLCA(i), MSC8251_PMLCA_FC);
	for (i = 1; i < driver.nr_slots; i++) {
		const struct ovprof_slot *slot = &armed->slots[i];

		select_event(slot->counter, slot->select, slot->threshold,
			     slot->period ? MSC8251_PMLCA_CE : 0);
		if (slot->high_counter)
			select_event(slot->high_counter, slot->high_select, 0, 0);
		driver.has_chain |= slot->high_counter != 0;
	}
}

static bool take_counter(uint32_t *taken, uint32_t counter, uint32_t select)
{
	if (counter > MSC8251_LAST_COUNTER || select > MSC8251_MAX_SELECT ||
	    (*taken >> counter & 1))
		return false;
	*taken |= 1u << counter;
	return true;
}

static void arm(const struct ovprof_request *request)
{
	uint32_t taken = 0, i;

	ovprof_agent_arm(request);
	for (i = 0; control->status.state == OVPROF_RUNNING && i < control->armed.nr_slots; i++) {
		const struct ovprof_slot *slot = &control->armed.slots[i];

		driver.left[i] = slot->period;
		if (!take_counter(&taken, slot->counter, slot->select) || !(taken & 1) ||
		    slot->period > MSC8251_OVERFLOW || slot->threshold > MSC8251_MAX_THRESHOLD ||
		    (slot->high_counter &&
		     (!i || slot->period ||
		      !take_counter(&taken, slot->high_counter, slot->high_select))))
			control->status.state = OVPROF_REFUSED;
	}
	program();
}

static void freeze(uint32_t pc)
{
	OVPROF_WRITE(MSC8251_PMGC, MSC8251_PMGC_FAC);
	ovprof_agent_begin();
	collect(pc);
}

static void thaw(void)
{
	load();
	ovprof_agent_end();
	driver.busy = false;
	OVPROF_WRITE(MSC8251_PMGC, MSC8251_PMGC_PMIE | MSC8251_PMGC_FCECE);
}

static void serve_host(void)
{
	const struct ovprof_request *request = ovprof_agent_request();

	if (request)
		arm(request);
}

void ovprof_interrupt(uint32_t pc)
{
	/*
	 * The interrupt arrived just after enter() set `busy`. The interrupted code will handle the
	 * overflow itself.
	 */
	if (driver.busy) {
		OVPROF_WRITE(MSC8251_PMGC, MSC8251_PMGC_FAC);
		ovprof_board_acknowledge();
		return;
	}
	freeze(pc);
	control->status.interrupts++;
	serve_host();
	ovprof_board_acknowledge();
	thaw();
}

static void enter(void)
{
	driver.busy = true;
	freeze((uint32_t)(uintptr_t)enter);
}

static void set_region(bool inside)
{
	bool matters;

	/* Set this first, so that an interrupt that takes a new request sees the new value. */
	*(volatile bool *)&driver.in_region = inside;
	matters = *(volatile uint32_t *)&control->status.state == OVPROF_RUNNING &&
		  (*(volatile uint32_t *)&control->armed.flags & OVPROF_REGIONS_ONLY);
	if (!matters)
		return;
	enter();
	program();
	/*
	 * Every call restarts the heartbeat period, so frequent regions could postpone the
	 * heartbeat forever. Check for a request here too.
	 */
	serve_host();
	thaw();
}

void ovprof_region_begin(void)
{
	set_region(true);
}

void ovprof_region_end(void)
{
	set_region(false);
}

void ovprof_arm(const struct ovprof_request *request)
{
	if (control->status.state == OVPROF_BROKEN)
		return;
	enter();
	arm(request);
	thaw();
}

/*
 * Tests two assumptions that are unconfirmed for this chip. Detects the order of PMC0's two words,
 * and returns whether writing to a counter sets its value.
 */
static bool probe(void)
{
	uint32_t first = MSC8251_PMC(0), second = MSC8251_PMC0_OTHER_WORD, i;

	OVPROF_WRITE(MSC8251_PMC(1), PROBE_PATTERN);
	OVPROF_WRITE(first, 0);
	OVPROF_WRITE(second, 0);
	OVPROF_WRITE(MSC8251_PMLCA(0), MSC8251_PMLCA_CE);
	OVPROF_WRITE(MSC8251_PMGC, 0);
	for (i = 0; i < PROBE_READS; i++)
		(void)OVPROF_READ(MSC8251_PMGC);
	OVPROF_WRITE(MSC8251_PMGC, MSC8251_PMGC_FAC);
	driver.low = OVPROF_READ(second) ? second : first;
	driver.high = first + second - driver.low;
	return OVPROF_READ(MSC8251_PMC(1)) == PROBE_PATTERN;
}

void ovprof_init(uint32_t clock_hz, const void *identity, size_t identity_size)
{
	driver.busy = true;
	OVPROF_WRITE(MSC8251_PMGC, MSC8251_PMGC_FAC);
	ovprof_agent_init(OVPROF_PORT_MSC8251, clock_hz, MSC8251_MONITOR_BASE, identity,
			  identity_size);
	driver.heartbeat = clock_hz >> HEARTBEAT_SHIFT;
	if (driver.heartbeat < SHORTEST_HEARTBEAT)
		driver.heartbeat = SHORTEST_HEARTBEAT;
	ovprof_agent_begin();
	program();
	if (probe()) {
		thaw();
		return;
	}
	control->status.state = OVPROF_BROKEN;
	ovprof_agent_end();
}
#endif
