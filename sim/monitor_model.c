// SPDX-License-Identifier: GPL-2.0-or-later
#include "monitor_model.h"

#define FAC 0x80000000u
#define PMIE 0x40000000u
#define FCECE 0x20000000u
#define FC 0x80000000u
#define CE 0x04000000u
#define EVENT_MASK 0x007f0000u

#define CARRY_DELAY 3
#define DMA_SERVICE_CYCLES 40
#define PACKET_CYCLES 50
#define INBOUND_DEPTH 8
#define INBOUND_STEP_CYCLES 257
#define OVERFLOWS_BEFORE_STICKING 3

#define EVENT(counter, number) ((counter) << 8 | (64 + (number)))

/* The events that the traffic raises in one cycle. */
struct signals {
	bool dma_read, dma_active, sent, retried;
};

void monitor_model_reset(struct monitor_model *m)
{
	for (int n = 0; n < MODEL_COUNTERS; n++) {
		m->control[n] = FC;
		m->threshold[n] = m->carry_in[n] = 0;
		m->counter[n] = 0;
	}
	m->global = FAC;
	m->running = m->dma_left = m->send_left = 0;
	m->line = m->pending = m->frozen_by_overflow = false;
}

static struct signals move_traffic(struct monitor_model *m)
{
	struct signals s = { m->dma_left && !m->dma_cycles, m->dma_left != 0, false, false };

	if (m->dma_left && ++m->dma_cycles == DMA_SERVICE_CYCLES) {
		m->dma_cycles = 0;
		m->dma_left--;
	}
	if (m->send_left && ++m->send_cycles == PACKET_CYCLES) {
		m->send_cycles = 0;
		m->send_left--;
		s.sent = true;
	}
	if (++m->inbound_cycles == INBOUND_STEP_CYCLES) {
		bool arrives = (m->random = m->random * 1664525 + 1013904223) >> 31;

		m->inbound_cycles = 0;
		s.retried = arrives && m->inbound == INBOUND_DEPTH;
		m->inbound += arrives ? !s.retried : -(m->inbound != 0);
	}
	return s;
}

static uint32_t events_of(const struct monitor_model *m, const struct signals *s, int n,
			  uint32_t select)
{
	uint32_t threshold = m->threshold[n];

	switch (m->fault == FAULT_QUIET ? 0 : n << 8 | select) {
	case EVENT(1, 0):
		return s->dma_read ? m->burst : 0;
	case EVENT(3, 13):
		return m->inbound >= (threshold ? threshold : INBOUND_DEPTH);
	case EVENT(4, 15):
		return m->send_left >= (threshold ? threshold : 1);
	case EVENT(5, 3):
		return s->dma_active;
	case EVENT(5, 8):
		return s->sent;
	case EVENT(7, 2):
		return s->retried;
	default:
		return 0;
	}
}

static uint32_t select_of(const struct monitor_model *m, int n)
{
	return (m->control[n] & EVENT_MASK) >> 16;
}

static void update_condition(struct monitor_model *m)
{
	bool condition = false;

	for (int n = 0; n < MODEL_COUNTERS; n++)
		condition |= (m->control[n] & CE) && m->counter[n] >> (n ? 31 : 63);
	m->frozen_by_overflow &= (m->global & FAC) != 0;
	if (condition && (m->global & (FCECE | FAC)) == FCECE) {
		m->global |= FAC;
		m->frozen_by_overflow = true;
		m->freezes++;
	}
	condition &= (m->global & PMIE) != 0;
	m->pending |= condition && !m->line && m->fault != FAULT_UNROUTED &&
		      (m->fault != FAULT_UNCLEARED || m->overflows++ < OVERFLOWS_BEFORE_STICKING);
	m->line = condition;
}

/* Adds @events to counter @n, and returns whether the counter's top bit is set. */
static bool add(struct monitor_model *m, int n, uint32_t events)
{
	m->counter[n] += events;
	if (m->counter[n] >> 32)
		m->carry_in[n] = CARRY_DELAY;
	m->counter[n] &= UINT32_MAX;
	return m->counter[n] >> 31;
}

/* A pending carry arrives even if the monitor has been frozen in the meantime. */
static void deliver_carry(struct monitor_model *m, int from)
{
	for (int n = 1; n < MODEL_COUNTERS; n++) {
		if ((m->running >> n & 1) && select_of(m, n) == (uint32_t)from + 1)
			add(m, n, 1);
	}
}

void monitor_model_cycle(struct monitor_model *m)
{
	struct signals s = move_traffic(m);
	bool frozen = m->global & FAC, top = false;

	if (!frozen && !(m->control[0] & FC))
		top = ++m->counter[0] >> 63;
	*(frozen ? &m->frozen_cycles : &m->armed_cycles) += m->running != 0;
	m->freeze_cycles += m->frozen_by_overflow;
	for (uint32_t left = m->running; left; left &= left - 1) {
		int n = __builtin_ctz(left);
		uint32_t select = select_of(m, n), events = events_of(m, &s, n, select);

		if (m->carry_in[n] && !--m->carry_in[n])
			deliver_carry(m, n);
		if (!events)
			continue;
		*(frozen ? &m->raised_while_frozen : &m->counted[n][select][m->threshold[n]]) +=
			events;
		if (!frozen)
			top |= add(m, n, events);
	}
	if (top)
		update_condition(m);
}

/* Returns the shift of the word at @offset within its counter: 32 for PMC0's high word, else 0. */
static int shift_of(const struct monitor_model *m, uint32_t offset)
{
	return offset == (m->fault == FAULT_SWAPPED ? 0x18 : 0x1c) ? 32 : 0;
}

uint32_t monitor_model_read(const struct monitor_model *m, uint32_t offset)
{
	uint32_t n = offset / 0x10 - 1;

	if (n >= MODEL_COUNTERS)
		return offset ? 0 : m->global;
	if (offset % 0x10 < 8)
		return offset % 0x10 ? m->threshold[n] : m->control[n];
	return offset % 0x10 == 8 || !n ? (uint32_t)(m->counter[n] >> shift_of(m, offset)) : 0;
}

static uint32_t allowed(struct monitor_model *m, uint32_t value, uint32_t mask)
{
	m->bad_writes += (value & ~mask) != 0;
	return value & mask;
}

void monitor_model_write(struct monitor_model *m, uint32_t offset, uint32_t value)
{
	uint32_t n = offset / 0x10 - 1;
	int shift = shift_of(m, offset);

	if (!offset) {
		m->global = allowed(m, value, FAC | PMIE | FCECE) |
			    (m->fault == FAULT_FROZEN ? FAC : 0);
		m->global &= m->fault == FAULT_MASKED ? ~PMIE : ~0u;
	} else if (n >= MODEL_COUNTERS || offset % 4 || (n && offset % 0x10 == 0xc)) {
		m->bad_writes++;
	} else if (offset % 0x10 == 0) {
		m->control[n] = allowed(m, value, FC | CE | (n ? EVENT_MASK : 0));
		m->running = (m->running & ~(1u << n)) | (n && !(value & FC) ? 1u << n : 0);
	} else if (offset % 0x10 == 4) {
		m->threshold[n] = allowed(m, value, n ? MODEL_THRESHOLDS - 1 : 0);
	} else {
		m->counter[n] &= ~((uint64_t)UINT32_MAX << shift);
		m->counter[n] |= m->fault == FAULT_ZEROING ? 0 : (uint64_t)value << shift;
	}
	update_condition(m);
}
