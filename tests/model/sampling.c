// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns the ticks of the real clock into a counter's overflows. */
#include "symbols/arch.h"
#include "tests/model/model.h"

#define WORD sizeof(uint64_t)
#define ALWAYS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define PASSED_ON                                                                 \
	(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | \
	 PERF_SAMPLE_CGROUP)
#define INTERRUPT_TIME (2 * NS_PER_US)
/* One imprecise interrupt in this many comes after the thread has entered the kernel. */
#define SKID_INTO_KERNEL 20
#define KERNEL_ENTRY UINT64_C(0xffffffff81e00080)

#ifdef __aarch64__
#define ARCH arch_arm64
#else
#define ARCH arch_x86_64
#endif

/* A sample of the real clock. */
struct tick {
	uint16_t misc;
	uint64_t address, time, abi, cgroup;
	uint32_t pid, tid;
	struct cursor chain, registers, stack;
	uint64_t stack_filled;
};

struct perf_event_attr clock_attr(const struct counter *c)
{
	struct perf_event_attr attr = c->attr;

	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.config1 = attr.config2 = attr.freq = attr.precise_ip = attr.pinned = attr.exclusive =
		0;
	attr.sample_period = attr.sample_period && attr.sample_period < ENDLESS_PERIOD ? TICK : 0;
	attr.sample_type = ALWAYS | (attr.sample_type & PASSED_ON);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			   (attr.read_format & PERF_FORMAT_LOST);
	attr.disabled = c->leader->attr.disabled;
	attr.enable_on_exec = c->leader->attr.enable_on_exec;
	return attr;
}

static struct tick parse_tick(const struct perf_event_attr *attr, struct cursor c)
{
	struct tick t = {};

	cursor_u32(&c);
	t.misc = cursor_u16(&c);
	cursor_bytes(&c, sizeof(uint16_t) + WORD);
	t.address = cursor_u64(&c);
	t.pid = cursor_u32(&c);
	t.tid = cursor_u32(&c);
	t.time = cursor_u64(&c);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		t.chain = cursor_array(&c, cursor_u64(&c), WORD);
	if ((attr->sample_type & PERF_SAMPLE_REGS_USER) && (t.abi = cursor_u64(&c)))
		t.registers = cursor_array(&c, __builtin_popcountll(attr->sample_regs_user), WORD);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		t.stack = cursor_slice(&c, cursor_u64(&c));
	t.stack_filled = t.stack.size ? cursor_u64(&c) : 0;
	t.cgroup = cursor_u64(&c);
	return t;
}

static bool in_user_mode(const struct tick *t)
{
	return (t->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

static size_t register_offset(const struct perf_event_attr *attr, int number)
{
	return WORD * __builtin_popcountll(attr->sample_regs_user &
					   (BIT(ARCH.perf_registers[number]) - 1));
}

static uint64_t stack_pointer(const struct perf_event_attr *attr, const struct tick *t)
{
	struct cursor c = cursor_at(t->registers, register_offset(attr, ARCH.sp));

	return cursor_u64(&c);
}

static void put_word(buffer *b, uint64_t word)
{
	buffer_append(b, &word, WORD);
}

static void put_readings(buffer *b, const struct counter *c, const struct thread_state *thread)
{
	size_t members = 0;

	vec_for_each(member, &counters)
		members += (*member)->leader == c->leader;
	put_word(b, members);
	put_word(b, thread->time_counted);
	put_word(b, thread->time_counted);
	vec_for_each(member, &counters) {
		if ((*member)->leader != c->leader)
			continue;
		put_word(b,
			 (uint64_t)((double)thread->time_counted * counter_rate(*member, c->cpu)));
		put_word(b, (*member)->id);
		if (c->attr.read_format & PERF_FORMAT_LOST)
			put_word(b, 0);
	}
}

/*
 * PEBS saves the registers at the event, and the kernel copies what is on the stack by the time of
 * the interrupt. IBS saves only the address, which the kernel puts among the registers of the
 * interrupt.
 */
static void put_user_state(buffer *b, const struct counter *c, const struct tick *event,
			   const struct tick *interrupt)
{
	const struct tick *source = c->pmu->kind == PMU_INTEL ? event : interrupt;

	if (c->attr.sample_type & PERF_SAMPLE_REGS_USER) {
		put_word(b, source->abi);
		buffer_append(b, source->registers.data, source->registers.size);
		if (event != source && source->registers.size)
			memcpy(b->items + b->len - source->registers.size +
				       register_offset(&c->attr, ARCH.pc),
			       &event->address, WORD);
	}
	if (!(c->attr.sample_type & PERF_SAMPLE_STACK_USER))
		return;
	put_word(b, source->stack.size);
	size_t start = b->len;
	uint64_t moved = stack_pointer(&c->attr, source) - stack_pointer(&c->attr, interrupt);

	buffer_append(b, source->stack.data, source->stack.size);
	for (size_t i = 0; source != interrupt && i < source->stack_filled; i++) {
		if (i + moved < interrupt->stack_filled)
			b->items[start + i] = (char)interrupt->stack.data[i + moved];
	}
	if (source->stack.size)
		put_word(b, source->stack_filled);
}

/* The counter overflowed at @event, and its interrupt came at @interrupt. */
static void put_sample(buffer *b, const struct counter *c, struct thread_state *thread,
		       const struct tick *event, const struct tick *interrupt)
{
	uint64_t fields = c->attr.sample_type;
	struct perf_event_header header = { PERF_RECORD_SAMPLE, event->misc, 0 };
	bool skids = event == interrupt && in_user_mode(event) && c->attr.exclude_kernel &&
		     ++thread->samples % SKID_INTO_KERNEL == 0;
	size_t start = b->len;

	put_word(b, 0);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		put_word(b, c->id);
	put_word(b, skids ? KERNEL_ENTRY : event->address);
	buffer_append(b, (uint32_t[]){ interrupt->pid, interrupt->tid }, WORD);
	put_word(b, interrupt->time);
	if (fields & PERF_SAMPLE_PERIOD)
		put_word(b, thread->period);
	if (fields & PERF_SAMPLE_READ)
		put_readings(b, c, thread);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		put_word(b, interrupt->chain.size / WORD);
		buffer_append(b, interrupt->chain.data, interrupt->chain.size);
	}
	put_user_state(b, c, event, interrupt);
	if (fields & PERF_SAMPLE_CGROUP)
		put_word(b, interrupt->cgroup);
	header.misc = skids ? PERF_RECORD_MISC_KERNEL : header.misc;
	header.size = b->len - start;
	memcpy(b->items + start, &header, sizeof(header));
}

/* perf_adjust_period(): an eighth of the way to the period that would have given the frequency. */
static uint64_t next_period(const struct counter *c, uint64_t period)
{
	double elapsed = MAX((double)period / counter_rate(c, c->cpu), INTERRUPT_TIME);
	int64_t delta = (int64_t)((double)period * 1e9 / ((double)c->attr.sample_freq * elapsed)) -
			(int64_t)period;
	int64_t next = (int64_t)period + (delta + (delta < 0 ? -7 : 7)) / 8;

	return c->attr.freq ? (uint64_t)MAX(next, 1) : period;
}

/* A precise sample's skid is a whole tick, which is far more than a CPU's, so that it shows. */
static void translate_tick(struct counter *c, struct cursor record, buffer *ret)
{
	struct tick now = parse_tick(&c->attr, record);
	struct thread_state *thread = hash_get(&c->threads, now.tid);
	struct tick last =
		parse_tick(&c->attr, cursor_native(thread->last_tick.items, thread->last_tick.len));
	bool is_precise = c->attr.precise_ip &&
			  (c->pmu->kind == PMU_INTEL || c->pmu->kind == PMU_IBS);
	const struct tick *event = is_precise && in_user_mode(&last) && in_user_mode(&now) ? &last :
											     &now;

	thread->period = thread->period ?: c->attr.freq ? 1 : c->attr.sample_period;
	/* By the wall clock, the turns would beat against the time slices of a busy CPU. */
	thread->time_run += TICK;
	if (counter_is_scheduled(c, c->cpu, thread->time_run)) {
		thread->time_counted += TICK;
		thread->pending += TICK * counter_rate(c, c->cpu);
	}
	while (thread->pending >= (double)thread->period) {
		put_sample(ret, c, thread, event, &now);
		thread->pending -= (double)thread->period;
		thread->period = next_period(c, thread->period);
	}
	thread->last_tick.len = 0;
	buffer_append(&thread->last_tick, record.data, record.size);
}

void translate_record(struct cursor record, buffer *ret)
{
	struct perf_event_header header;

	memcpy(&header, record.data, sizeof(header));
	struct cursor id = cursor_at(record, header.type == PERF_RECORD_SAMPLE ?
						     sizeof(header) :
						     record.size - WORD);
	uint64_t wanted = cursor_u64(&id);

	vec_for_each(counter, &counters) {
		if ((*counter)->id != wanted)
			continue;
		if (header.type == PERF_RECORD_SAMPLE) {
			translate_tick(*counter, record, ret);
			return;
		}
		header.size -= (*counter)->attr.sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : WORD;
	}
	buffer_append(ret, &header, sizeof(header));
	buffer_append(ret, record.data + sizeof(header), header.size - sizeof(header));
}
