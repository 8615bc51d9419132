// SPDX-License-Identifier: MIT OR GPL-2.0-or-later
#ifndef OVPROF_DISABLE
#include "agent.h"

/* Override this to place the control block, for example in a section the host can access. */
#ifndef OVPROF_CONTROL_ATTRIBUTES
#define OVPROF_CONTROL_ATTRIBUTES __attribute__((aligned(64)))
#endif

struct ovprof_shared ovprof_control OVPROF_CONTROL_ATTRIBUTES;

static struct ovprof_control *const control = &ovprof_control.control;
static const struct ovprof_hooks no_hooks;

static struct {
	const struct ovprof_hooks *hooks;
	uint32_t head, dropped; /* of the ring; the shared copies could be corrupted */
	uint32_t timer;		/* when it was last read */
	uint32_t random;
	uint32_t ordinals[OVPROF_MAX_SLOTS];
} agent;

/*
 * Copies @size bytes, or zeroes them if @from is NULL. The pointers are volatile so that the
 * compiler does not turn the loop into a call to memcpy(), which firmware may not have.
 */
static void copy(volatile void *to, const volatile void *from, size_t size)
{
	size_t i;

	for (i = 0; i < size; i++)
		((volatile uint8_t *)to)[i] = from ? ((const volatile uint8_t *)from)[i] : 0;
}

void ovprof_set_hooks(const struct ovprof_hooks *hooks)
{
	agent.hooks = hooks;
}

void ovprof_agent_init(enum ovprof_port port, uint32_t clock_hz, uint32_t registers,
		       const void *identity, size_t identity_size)
{
	struct ovprof_header *header = &control->header;

	copy(control, NULL, sizeof(*control));
	header->version = OVPROF_CONTROL_VERSION;
	header->port = port;
	header->clock_hz = clock_hz;
	header->registers = registers;
	header->identity_address = (uint32_t)(uintptr_t)identity;
	header->identity_size = identity_size < OVPROF_IDENTITY_SIZE ? identity_size :
								       OVPROF_IDENTITY_SIZE;
	copy(header->identity, identity, header->identity_size);
	control->ring.size = OVPROF_RING_SIZE;
	control->status.max_regions = OVPROF_MAX_REGIONS;
	agent.head = agent.dropped = 0;
	if (!agent.hooks)
		agent.hooks = &no_hooks;
	control->status.can_copy_stacks = agent.hooks->stack_end != NULL;
	ovprof_board_clean(control, sizeof(*control));
	OVPROF_STORE_RELEASE(&header->magic, OVPROF_CONTROL_MAGIC);
}

void ovprof_agent_begin(void)
{
	OVPROF_STORE_RELEASE(&control->status.sequence, control->status.sequence + 1);
}

void ovprof_agent_end(void)
{
	ovprof_board_clean(&control->status, sizeof(control->status));
	/* The same step that made the sequence odd makes it even. */
	ovprof_agent_begin();
}

const struct ovprof_request *ovprof_agent_request(void)
{
	uint32_t serial = OVPROF_LOAD_ACQUIRE(&control->request.serial);

	if (serial == control->status.serial)
		return NULL;
	ovprof_board_invalidate(&control->request, sizeof(control->request));
	control->status.serial = serial;
	return &control->request;
}

void ovprof_agent_arm(const struct ovprof_request *request)
{
	struct ovprof_status *status = &control->status;

	status->state = OVPROF_STOPPED;
	if (!request->nr_slots)
		return;
	status->armings++;
	status->first_record = agent.head;
	copy(&control->armed, request, sizeof(*request));
	ovprof_board_clean(&control->armed, sizeof(control->armed));
	copy(status->totals, NULL,
	     offsetof(struct ovprof_status, max_regions) - offsetof(struct ovprof_status, totals));
	copy(agent.ordinals, NULL, sizeof(agent.ordinals));
	status->state = control->armed.nr_slots <= OVPROF_MAX_SLOTS &&
					control->armed.stack_size <= OVPROF_MAX_STACK_COPY ?
				OVPROF_RUNNING :
				OVPROF_REFUSED;
	if (agent.hooks->timer) {
		status->timer_hz = agent.hooks->timer_hz;
		agent.timer = agent.hooks->timer();
	}
}

/* Returns a number below @bound. It avoids division and 64-bit products, which a core may lack. */
static uint32_t random_below(uint32_t bound)
{
	uint32_t x = agent.random ? agent.random : 0x9e3779b9u;

	/* Marsaglia's xorshift. */
	x ^= x << 13;
	x ^= x >> 17;
	x ^= x << 5;
	agent.random = x;
	return (x >> 16) * (bound >> 16) + ((x >> 16) * (bound & 0xffff) >> 16) +
	       ((x & 0xffff) * (bound >> 16) >> 16);
}

uint32_t ovprof_agent_period(uint32_t slot, uint32_t longest)
{
	uint32_t period = control->armed.slots[slot].period, spread = period / 2;

	if (control->armed.flags & OVPROF_FIXED_PERIOD)
		return period;
	if (spread > longest - period)
		spread = longest - period;
	return period - spread + random_below(2 * spread + 1);
}

void ovprof_agent_advance(uint32_t cycles)
{
	control->status.cycles += cycles;
	if (control->status.timer_hz) {
		uint32_t now = agent.hooks->timer();

		control->status.timer_ticks += now - agent.timer;
		agent.timer = now;
	}
}

#define RING_WORD(position) ovprof_control.data[(position) % OVPROF_RING_SIZE / 4]

union record_start {
	uint32_t word;
	uint16_t size;
};

/* Returns whether @size bytes are free, after dropping the oldest records if that was asked for. */
static bool make_room(uint32_t size)
{
	uint32_t tail = OVPROF_LOAD_ACQUIRE(&control->ring.tail);

	for (;;) {
		uint32_t used = agent.head - tail;
		union record_start oldest = { RING_WORD(tail) };

		if (used <= OVPROF_RING_SIZE && size <= OVPROF_RING_SIZE - used)
			return true;
		OVPROF_STORE_RELEASE(&control->ring.dropped, ++agent.dropped);
		if (!(control->armed.flags & OVPROF_KEEP_LAST) || oldest.size - 1u >= used ||
		    used > OVPROF_RING_SIZE)
			return false;
		tail += oldest.size;
		OVPROF_STORE_RELEASE(&control->ring.tail, tail);
	}
}

static inline void put(const volatile uint32_t *words, uint32_t size)
{
	while (size) {
		uint32_t *to = &RING_WORD(agent.head), i;
		uint32_t part = OVPROF_RING_SIZE - agent.head % OVPROF_RING_SIZE;

		if (part > size)
			part = size;
		for (i = 0; i < part / 4; i++)
			to[i] = *words++;
		ovprof_board_clean(to, part);
		agent.head += part;
		size -= part;
	}
}

#define WORDS(type) (sizeof(type) / 4)

/* All of a record but its registers and its stack. */
union record_head {
	struct ovprof_record record;
	uint64_t pairs[WORDS(struct ovprof_record) / 2 + OVPROF_MAX_SLOTS];
	uint32_t words[WORDS(struct ovprof_record) + 2 * OVPROF_MAX_SLOTS +
		       WORDS(struct ovprof_record_task) + 1];
};

/* Fills in a struct ovprof_record_task. */
static void describe_task(uint32_t *words)
{
	struct ovprof_task task = { 0, NULL, 0 };
	volatile char *name = (char *)(words + 2);
	uint32_t i;

	agent.hooks->task(&task);
	words[0] = task.id;
	words[1] = task.interrupt_level;
	for (i = 0; i < OVPROF_TASK_NAME_SIZE; i++)
		name[i] = task.name && *task.name ? *task.name++ : '\0';
}

static uint32_t stack_size_at(uint32_t sp)
{
	uint32_t end = agent.hooks->stack_end(sp), limit = control->armed.stack_size;

	if (end <= sp || sp % 4)
		return 0;
	return (end - sp < limit ? end - sp : limit) & ~3u;
}

void ovprof_agent_record(uint32_t slot, uint32_t weight, const struct ovprof_interrupted *at)
{
	uint32_t size = sizeof(struct ovprof_record), registers_size = 0, stack_size = 0, i;
	union record_head head;

	head.record.slot = (uint8_t)slot;
	head.record.parts = 0;
	head.record.ordinal = agent.ordinals[slot]++;
	head.record.pc = at->pc;
	head.record.weight = weight;
	head.record.cycles = control->status.cycles;
	for (i = 0; i < control->armed.nr_slots; i++) {
		if (!control->armed.slots[i].period) {
			head.pairs[size / 8] = control->status.totals[i];
			size += 8;
		}
	}
	if (agent.hooks->task) {
		head.record.parts |= OVPROF_RECORD_TASK;
		describe_task(&head.words[size / 4]);
		size += sizeof(struct ovprof_record_task);
	}
	if (control->armed.stack_size && at->nr_registers && control->status.can_copy_stacks) {
		head.record.parts |= OVPROF_RECORD_STACK;
		head.words[size / 4] = at->nr_registers;
		size += 4;
		registers_size = 4 * at->nr_registers;
		stack_size = stack_size_at(at->sp);
	}
	head.record.size = (uint16_t)(size + registers_size + stack_size);
	if (!make_room(size + registers_size + stack_size))
		return;
	put(head.words, size);
	if (registers_size) {
		put(at->registers, registers_size);
		put((const uint32_t *)(uintptr_t)at->sp, stack_size); /* NOLINT(*-int-to-ptr) */
	}
	OVPROF_STORE_RELEASE(&control->ring.head, agent.head);
}

unsigned int ovprof_agent_region(const char *name)
{
	unsigned int i;

	for (i = 0; i < OVPROF_MAX_REGIONS; i++) {
		uint32_t *known = &ovprof_control.regions[i].name;

		if (!*known)
			OVPROF_STORE_RELEASE(known, (uint32_t)(uintptr_t)name);
		if (*known == (uint32_t)(uintptr_t)name)
			return i + 1;
	}
	return 0;
}

void ovprof_agent_pass(struct ovprof_region *region, bool starts, uint64_t own_cycles)
{
	bool ends = !starts && region->started_in == control->status.armings;
	bool is_first = region->passed_in != control->status.armings;
	uint32_t i;

	for (i = 0; i < control->armed.nr_slots; i++, own_cycles = 0) {
		struct ovprof_region_slot *slot = &region->slots[i];
		uint64_t now = control->status.totals[i] - own_cycles, gain = now - slot->start;

		slot->start = now;
		if (!ends)
			continue;
		slot->sum = is_first ? gain : slot->sum + gain;
		if (is_first || gain < slot->least)
			slot->least = gain;
		if (is_first || gain > slot->most)
			slot->most = gain;
	}
	region->started_in = starts ? control->status.armings : 0;
	if (ends) {
		region->passes = is_first ? 1 : region->passes + 1;
		region->passed_in = control->status.armings;
	}
	ovprof_board_clean(region, sizeof(*region));
}
#else
typedef int ovprof_agent_is_disabled; /* ISO C forbids an empty translation unit */
#endif
