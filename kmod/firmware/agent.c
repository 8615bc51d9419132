// SPDX-License-Identifier: MIT OR GPL-2.0-or-later
#ifndef OVPROF_DISABLE
#include "agent.h"

/* Override this to place the control block, for example in a section the host can access. */
#ifndef OVPROF_CONTROL_ATTRIBUTES
#define OVPROF_CONTROL_ATTRIBUTES __attribute__((aligned(64)))
#endif

struct ovprof_shared ovprof_control OVPROF_CONTROL_ATTRIBUTES;

static struct ovprof_control *const control = &ovprof_control.control;
static struct ovprof_producer producer;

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
	ovprof_producer_init(&producer, &control->ring, ovprof_control.data, OVPROF_RING_SIZE);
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
	OVPROF_STORE_RELEASE(&control->status.sequence, control->status.sequence + 1);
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
	control->status.state = OVPROF_STOPPED;
	if (!request->nr_slots)
		return;
	control->status.armings++;
	control->status.first_record = producer.head;
	copy(&control->armed, request, sizeof(*request));
	copy(control->status.totals, NULL, sizeof(control->status.totals));
	control->status.state = control->armed.nr_slots <= OVPROF_MAX_SLOTS ? OVPROF_RUNNING :
									      OVPROF_REFUSED;
	ovprof_board_clean(&control->armed, sizeof(control->armed));
}

void ovprof_agent_record(uint32_t slot, uint32_t pc)
{
	enum {
		HEAD = sizeof(struct ovprof_sample) / 8
	};
	union {
		struct ovprof_sample sample;
		uint64_t words[HEAD + OVPROF_MAX_SLOTS];
	} record;
	struct ovprof_sample *sample = &record.sample;
	uint32_t count = control->armed.nr_slots, i;

	sample->size = (uint16_t)(8 * (HEAD + count));
	sample->event = (uint8_t)slot;
	sample->mode = OVPROF_MODE_FIRMWARE;
	sample->flags = sample->cpu = sample->nr_kernel = sample->nr_user = sample->reserved = 0;
	sample->nr_readings = (uint16_t)count;
	sample->pid = sample->tid = -1;
	sample->time = control->status.totals[0];
	sample->pc = pc;
	sample->weight = control->armed.slots[slot].period;
	sample->cgroup = 0;
	for (i = 0; i < count; i++)
		record.words[HEAD + i] = ((volatile uint64_t *)control->status.totals)[i];
	ovprof_ring_write(&producer, record.words, sample->size);
}
#else
typedef int ovprof_agent_is_disabled; /* ISO C forbids an empty translation unit */
#endif
