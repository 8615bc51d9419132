// SPDX-License-Identifier: MIT OR GPL-2.0-or-later
/*
 * The counters run freely, and the driver adds their increases to 64-bit totals. PMC0 overflows at
 * the next clock sample or the next heartbeat (about once a millisecond), whichever comes first. So
 * a 32-bit counter cannot wrap unnoticed, as long as its event occurs at most once per cycle.
 *
 * While an event is sampled, FCECE is set, and an overflow freezes all counters. The handler
 * reloads those that overflowed, lets them run again, and only then writes the samples. While
 * events are only counted, FCECE is clear, and no event counter is ever stopped or written.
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

#ifdef __GNUC__
#define NOINLINE __attribute__((noinline))
#define COMPILER_BARRIER() __asm__ volatile("" ::: "memory")
#else
#define NOINLINE
#define COMPILER_BARRIER() ovprof_board_clean(&control->status.sequence, sizeof(uint32_t))
#endif

#define HEARTBEAT_SHIFT 10
#define SHORTEST_HEARTBEAT 4096
#define PROBE_READS 16
#define PROBE_PATTERN 0x2a5a5a5au

static struct ovprof_control *const control = &ovprof_control.control;

struct counter {
	uint32_t offset;	  /* of its register; for PMC0, of the low word */
	uint32_t base, high_base; /* the values up to which its increase is in the total */
	uint32_t period, next;	  /* the lengths of this period and the next; 0 if it has none */
	uint32_t weight;	  /* of the sample that has yet to be written, or 0 */
};

static struct {
	volatile bool busy;	/* the driver's state is being changed */
	volatile bool deferred; /* an interrupt arrived meanwhile */
	bool samples;
	uint32_t hold, run; /* PMGC's values while the counters are reloaded, and at other times */
	uint32_t nr_slots;  /* how many slots are counting now */

	/* Of PMC0. */
	uint32_t control, high;	 /* the offsets of its control register and its high word */
	uint32_t heartbeat;	 /* in cycles */
	uint32_t loaded;	 /* the value loaded into its low word */
	uint32_t left;		 /* the cycles from that load until the next clock sample */
	uint32_t restart_cycles; /* how many cycles it misses in restart_clock() */

	uint32_t tail;	       /* how long the last handler ran with the counters running */
	uint64_t own_cycles;   /* all such time, and the time in the calls that mark regions */
	uint32_t open_regions; /* a mask */
	unsigned int unnamed_region;
	struct counter counters[OVPROF_MAX_SLOTS];
} driver;

static struct counter *const clock = driver.counters;

static bool is_regions_only(void)
{
	return control->armed.flags & OVPROF_REGIONS_ONLY;
}

static bool is_wanted_here(void)
{
	return driver.open_regions || !is_regions_only();
}

static void wait_reads(uint32_t count)
{
	while (count--)
		(void)OVPROF_READ(MSC8251_PMGC);
}

/* Returns the increase of a chain, whose lower counter can wrap while the two are read. */
static uint64_t read_chain(struct counter *counter, uint32_t high_counter)
{
	uint64_t before = (uint64_t)counter->high_base << 32 | counter->base;

	do {
		counter->base = OVPROF_READ(counter->offset);
		wait_reads(OVPROF_CARRY_READS);
		counter->high_base = OVPROF_READ(MSC8251_PMC(high_counter));
	} while (OVPROF_READ(counter->offset) < counter->base);
	return ((uint64_t)counter->high_base << 32 | counter->base) - before;
}

/* Brings the totals up to date. The counters may be running. */
static inline void collect(void)
{
	bool wanted = is_wanted_here();
	uint32_t i;

	for (i = 0; i < driver.nr_slots; i++) {
		struct counter *counter = &driver.counters[i];
		uint32_t high_counter = control->armed.slots[i].high_counter,
			 before = counter->base;
		uint64_t gain;

		if (high_counter) {
			gain = read_chain(counter, high_counter);
		} else {
			counter->base = OVPROF_READ(counter->offset);
			gain = counter->base - before;
		}
		if (wanted)
			control->status.totals[i] += gain;
		if (!i)
			ovprof_agent_advance((uint32_t)gain);
	}
}

/*
 * Loads PMC0 while the other counters run, and returns its old low word. Setting and clearing FC is
 * the monitor's reset, which an overflow needs besides the clearing of the top bit.
 */
static NOINLINE uint32_t restart_clock(uint32_t low)
{
	uint32_t old;

	OVPROF_WRITE(driver.control, MSC8251_PMLCA_FC | MSC8251_PMLCA_CE);
	old = OVPROF_READ(clock->offset);
	OVPROF_WRITE(clock->offset, low);
	OVPROF_WRITE(driver.high, MSC8251_OVERFLOW - 1);
	OVPROF_WRITE(driver.control, MSC8251_PMLCA_CE);
	return old;
}

/* Loads PMC0 while it is frozen. A sample that is nearly due makes the heartbeat unnecessary. */
static inline void load_clock(uint32_t left)
{
	driver.left = left;
	driver.loaded = 0 - (left / 2 < driver.heartbeat ? left : driver.heartbeat);
	OVPROF_WRITE(clock->offset, driver.loaded);
	OVPROF_WRITE(driver.high, MSC8251_OVERFLOW - 1);
}

/*
 * Starts a new period on each frozen counter that has overflowed. All else can wait until they run.
 *
 * Returns false if the counters should stay frozen for the whole handler. That is so if this
 * overflow came during the last handler or just after it, which could starve the firmware.
 */
static bool reload(void)
{
	uint32_t now = OVPROF_READ(clock->offset), gain = now - driver.loaded,
		 left = driver.left - gain;
	bool may_run = gain >= driver.tail + driver.tail / 2;
	uint32_t i;

	if (gain >= driver.left) {
		clock->weight = clock->period - left;
		left = clock->period = clock->next;
		may_run = true;
	}
	/* The handler's own time is no part of the clock's period. */
	load_clock(left + driver.tail);
	clock->base += driver.loaded - now;
	for (i = 1; i < driver.nr_slots; i++) {
		struct counter *counter = &driver.counters[i];

		if (!counter->period || (now = OVPROF_READ(counter->offset)) < MSC8251_OVERFLOW)
			continue;
		OVPROF_WRITE(counter->offset, MSC8251_OVERFLOW - counter->next);
		counter->base += MSC8251_OVERFLOW - counter->next - now;
		counter->weight = counter->period + (now - MSC8251_OVERFLOW);
		counter->period = counter->next;
	}
	return may_run;
}

static void unlock(void);

/* @at is NULL if the interrupt came during a call to the driver, whose time the clock leaves out.
 */
static inline void write_samples(const struct ovprof_interrupted *at)
{
	const struct ovprof_interrupted in_driver = { (uint32_t)(uintptr_t)unlock, 0, NULL, 0 };
	uint32_t i;

	collect();
	for (i = 0; i < driver.nr_slots; i++) {
		struct counter *counter = &driver.counters[i];

		if (!counter->weight || !control->armed.slots[i].period)
			continue;
		if (is_wanted_here() && (at || i))
			ovprof_agent_record(i, counter->weight, at ? at : &in_driver);
		counter->weight = 0;
		counter->next = ovprof_agent_period(i, MSC8251_OVERFLOW);
	}
}

static void select_event(uint32_t counter, uint32_t select, uint32_t threshold, uint32_t period)
{
	OVPROF_WRITE(MSC8251_PMC(counter), period ? MSC8251_OVERFLOW - period : 0);
	OVPROF_WRITE(MSC8251_PMLCB(counter), threshold);
	OVPROF_WRITE(MSC8251_PMLCA(counter),
		     select << MSC8251_PMLCA_EVENT_SHIFT | (period ? MSC8251_PMLCA_CE : 0));
}

static void stop_event_counters(void)
{
	uint32_t i;

	for (i = 1; i <= MSC8251_LAST_COUNTER; i++)
		OVPROF_WRITE(MSC8251_PMLCA(i), MSC8251_PMLCA_FC);
}

/* Sets up the frozen counters for the armed events, or for the heartbeat alone. */
static void program(void)
{
	uint32_t i;

	driver.nr_slots = control->status.state == OVPROF_RUNNING ? control->armed.nr_slots : 0;
	driver.samples = false;
	clock->period = 0;
	stop_event_counters();
	for (i = 0; i < driver.nr_slots; i++) {
		const struct ovprof_slot *slot = &control->armed.slots[i];
		struct counter *counter = &driver.counters[i];

		counter->period = ovprof_agent_period(i, MSC8251_OVERFLOW);
		counter->next = ovprof_agent_period(i, MSC8251_OVERFLOW);
		counter->weight = counter->high_base = 0;
		driver.samples |= slot->period != 0;
		if (!i)
			continue;
		select_event(slot->counter, slot->select, slot->threshold, counter->period);
		if (slot->high_counter)
			select_event(slot->high_counter, slot->high_select, 0, 0);
		counter->offset = MSC8251_PMC(slot->counter);
		counter->base = OVPROF_READ(counter->offset);
	}
	if (!clock->period)
		clock->period = clock->next = driver.heartbeat;
	load_clock(clock->period);
	clock->base = driver.loaded;
	driver.tail = 0;
	driver.hold = driver.samples ? MSC8251_PMGC_FAC : 0;
	driver.run = MSC8251_PMGC_PMIE | (driver.samples ? MSC8251_PMGC_FCECE : 0);
}

static bool take_counter(uint32_t *taken, uint32_t counter, uint32_t select)
{
	if (counter > MSC8251_LAST_COUNTER || select > MSC8251_MAX_SELECT ||
	    (*taken >> counter & 1))
		return false;
	*taken |= 1u << counter;
	return true;
}

static void freeze(void)
{
	/* An interrupt that is already on its way must not let the counters run again. */
	*(volatile uint32_t *)&driver.hold = MSC8251_PMGC_FAC;
	OVPROF_WRITE(MSC8251_PMGC, MSC8251_PMGC_FAC);
}

/* Finishes the armed request and takes up @request. Leaves the counters frozen. */
static void arm(const struct ovprof_request *request, const struct ovprof_interrupted *at)
{
	uint32_t taken = 0, i;

	freeze();
	reload();
	write_samples(at);
	ovprof_agent_arm(request);
	for (i = 0; control->status.state == OVPROF_RUNNING && i < control->armed.nr_slots; i++) {
		const struct ovprof_slot *slot = &control->armed.slots[i];

		if (!take_counter(&taken, slot->counter, slot->select) || !(taken & 1) ||
		    slot->period > MSC8251_OVERFLOW || slot->threshold > MSC8251_MAX_THRESHOLD ||
		    (slot->high_counter &&
		     (!i || slot->period ||
		      !take_counter(&taken, slot->high_counter, slot->high_select))))
			control->status.state = OVPROF_REFUSED;
	}
	program();
}

/* The part of the handler that the counters need not wait for. */
static NOINLINE void finish_interrupt(const struct ovprof_interrupted *at, bool is_running)
{
	const struct ovprof_request *request;

	ovprof_agent_begin();
	control->status.interrupts++;
	control->status.freezes += driver.samples;
	write_samples(at);
	request = ovprof_agent_request();
	if (request)
		arm(request, at);
	ovprof_agent_end();
	driver.tail = OVPROF_READ(clock->offset) - driver.loaded;
	driver.own_cycles += driver.tail;
	if (request || !is_running)
		OVPROF_WRITE(MSC8251_PMGC, driver.run);
}

/* PMGC must have the value `hold`. */
static inline void serve_interrupt(const struct ovprof_interrupted *at)
{
	bool may_run = true;

	if (driver.samples) {
		may_run = reload();
	} else {
		driver.loaded = 0 - driver.heartbeat;
		clock->base += driver.loaded - restart_clock(driver.loaded) - driver.restart_cycles;
	}
	ovprof_board_acknowledge();
	if (may_run)
		OVPROF_WRITE(MSC8251_PMGC, driver.run);
	finish_interrupt(at, may_run);
}

static bool try_lock(void)
{
	if (driver.busy)
		return false;
	driver.busy = true;
	COMPILER_BARRIER();
	return true;
}

/* Also serves any interrupt that came while the driver was busy. */
static void unlock(void)
{
	COMPILER_BARRIER();
	for (driver.busy = false; driver.deferred && try_lock(); driver.busy = false) {
		driver.deferred = false;
		OVPROF_WRITE(MSC8251_PMGC, driver.hold);
		serve_interrupt(NULL);
		COMPILER_BARRIER();
	}
}

void ovprof_interrupt_at(const struct ovprof_interrupted *at)
{
	/* This clears PMIE, so a deferred interrupt does not come again. */
	OVPROF_WRITE(MSC8251_PMGC, driver.hold);
	if (!try_lock()) {
		driver.deferred = true;
		ovprof_board_acknowledge();
		return;
	}
	serve_interrupt(at);
	unlock();
}

void ovprof_interrupt(uint32_t pc)
{
	const struct ovprof_interrupted at = { pc, 0, NULL, 0 };

	ovprof_interrupt_at(&at);
}

static void refresh(void)
{
	ovprof_agent_begin();
	collect();
	ovprof_agent_end();
}

/* Enters the region @name or, if that is NULL, leaves @region. Returns the region, or 0. */
static unsigned int mark_region(const char *name, unsigned int region)
{
	bool is_locked = try_lock();

	if (!is_locked)
		region = 0;
	else if (name)
		region = ovprof_agent_region(name);
	if (!region) {
		control->status.missed_passes++;
	} else {
		uint32_t bit = 1u << (region - 1);

		if (driver.nr_slots && is_regions_only()) {
			refresh();
			ovprof_agent_pass(&ovprof_control.regions[region - 1], name != NULL,
					  driver.own_cycles);
			driver.own_cycles += OVPROF_READ(clock->offset) - clock->base;
		}
		driver.open_regions = name ? driver.open_regions | bit : driver.open_regions & ~bit;
	}
	if (is_locked)
		unlock();
	return region;
}

unsigned int ovprof_region_enter(const char *name)
{
	return mark_region(name, 0);
}

void ovprof_region_leave(unsigned int region)
{
	if (region - 1 < OVPROF_MAX_REGIONS)
		mark_region(NULL, region);
}

void ovprof_region_begin(void)
{
	driver.unnamed_region = ovprof_region_enter("unnamed");
}

void ovprof_region_end(void)
{
	ovprof_region_leave(driver.unnamed_region);
}

void ovprof_arm(const struct ovprof_request *request)
{
	if (!try_lock())
		return;
	ovprof_agent_begin();
	arm(request, NULL);
	ovprof_agent_end();
	OVPROF_WRITE(MSC8251_PMGC, driver.run);
	unlock();
}

uint64_t ovprof_read(uint32_t slot)
{
	uint64_t total;

	if (slot >= control->armed.nr_slots || slot >= OVPROF_MAX_SLOTS)
		return 0;
	if (!try_lock())
		return control->status.totals[slot];
	refresh();
	total = control->status.totals[slot];
	unlock();
	return total;
}

/*
 * Returns how many cycles PMC0, whose low word is at @low, counts over one restart_clock(). It
 * takes the least of several tries, as a cache miss or an interrupt can lengthen one.
 */
static NOINLINE uint32_t time_restart(uint32_t low)
{
	uint32_t least = UINT32_MAX, i;

	for (i = 0; i < PROBE_READS; i++) {
		uint32_t before = OVPROF_READ(low),
			 jump = PROBE_PATTERN - restart_clock(PROBE_PATTERN);
		uint32_t cycles = OVPROF_READ(low) - before - jump;

		least = cycles < least ? cycles : least;
	}
	return least;
}

/*
 * Tests two assumptions that are unconfirmed for this chip. Detects the order of PMC0's two words,
 * and returns whether writing to a counter sets its value.
 *
 * It also measures the cycles that PMC0 misses in restart_clock(), by timing that function first on
 * two stopped counters and then on PMC0 itself.
 */
static bool probe(void)
{
	uint32_t first = MSC8251_PMC(0), second = MSC8251_PMC0_OTHER_WORD, low, whole;

	stop_event_counters();
	OVPROF_WRITE(MSC8251_PMC(1), PROBE_PATTERN);
	OVPROF_WRITE(first, 0);
	OVPROF_WRITE(second, 0);
	OVPROF_WRITE(MSC8251_PMLCA(0), MSC8251_PMLCA_CE);
	OVPROF_WRITE(MSC8251_PMGC, 0);
	wait_reads(PROBE_READS);
	low = OVPROF_READ(second) ? second : first;

	clock->offset = MSC8251_PMC(1);
	driver.control = driver.high = MSC8251_PMC(2);
	whole = time_restart(low);
	clock->offset = low;
	driver.control = MSC8251_PMLCA(0);
	driver.high = first + second - low;
	driver.restart_cycles = whole - time_restart(low);
	freeze();
	return OVPROF_READ(MSC8251_PMC(1)) == PROBE_PATTERN;
}

void ovprof_init(uint32_t clock_hz, const void *identity, size_t identity_size)
{
	driver.busy = true;
	freeze();
	ovprof_agent_init(OVPROF_PORT_MSC8251, clock_hz, MSC8251_MONITOR_BASE, identity,
			  identity_size);
	driver.heartbeat = clock_hz >> HEARTBEAT_SHIFT;
	if (driver.heartbeat < SHORTEST_HEARTBEAT)
		driver.heartbeat = SHORTEST_HEARTBEAT;
	if (!probe()) {
		/* The driver stays busy, so that all calls to it do nothing. */
		OVPROF_STORE_RELEASE(&control->status.state, OVPROF_BROKEN);
		return;
	}
	program();
	OVPROF_WRITE(MSC8251_PMGC, driver.run);
	unlock();
}
#endif
