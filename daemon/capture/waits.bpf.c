// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The BPF program for the event wall-clock. It runs at each timer sample, and whenever a thread
 * leaves its CPU. It decides whether this wait is worth a stack, and writes a struct sched_facts
 * unless that would repeat the thread's last one. See sched_facts.h.
 */
#include "daemon/capture/common.bpf.h"
#include "daemon/stream/sched_facts.h"

/* A stack is taken at every wait up to these rates, for one site and for one CPU. */
#define SITE_INTERVAL_NS 4000000
#define SITE_BURST 64
#define CPU_INTERVAL_NS 250000
#define CPU_BURST 256
/* A site with few waits may go further over the CPU's limit, so that busy sites cannot starve it.
 */
#define RARE_SITE_BURST 4
#define CPU_BURST_FOR_RARE_SITE 1024
/* Of the other waits, it is taken at one in this many. */
#define DRAW_ODDS 256
#define NR_BUCKETS 1024
#define NR_THREAD_SLOTS 1024

/* For each limit, the time at which what has been taken so far is paid for. */
struct budget {
	uint64_t cpu, sites[NR_BUCKETS];
};

struct sched_record {
	struct ovprof_piece piece;
	struct sched_facts facts;
	uint64_t chain[SCHED_MAX_FRAMES];
};

/*
 * The last wait that was reported of a thread: its site, and a stamp made from the thread's id and
 * the slice of time. They share a word, because threads on other CPUs may use the same slot.
 */
struct last_waits {
	struct {
		uint64_t site_and_stamp, rest_of_cache_line[7];
	} slots[NR_THREAD_SLOTS];
};

struct scratch {
	struct budget budget;
	struct sched_record record;
};

ONE_VALUE(BPF_MAP_TYPE_ARRAY, struct capture_settings) settings SEC(".maps");
ONE_VALUE(BPF_MAP_TYPE_PERCPU_ARRAY, struct scratch) scratches SEC(".maps");
ONE_VALUE(BPF_MAP_TYPE_ARRAY, struct last_waits) last_waits SEC(".maps");
/* The program that copies the stack. */
ONE_VALUE(BPF_MAP_TYPE_PROG_ARRAY, uint32_t) next SEC(".maps");

OVPROF_INLINE bool spend(uint64_t *paid_at, uint64_t now, uint64_t interval, uint64_t burst)
{
	if (*paid_at > now + burst * interval)
		return false;
	*paid_at = (*paid_at > now ? *paid_at : now) + interval;
	return true;
}

OVPROF_INLINE bool is_within_budget(struct budget *budget, uint32_t site, uint64_t now)
{
	uint64_t *paid_at = &budget->sites[site % NR_BUCKETS];
	bool is_rare = *paid_at < now + (uint64_t)RARE_SITE_BURST * SITE_INTERVAL_NS;

	return spend(paid_at, now, SITE_INTERVAL_NS, SITE_BURST) &&
	       spend(&budget->cpu, now, CPU_INTERVAL_NS,
		     is_rare ? CPU_BURST_FOR_RARE_SITE : CPU_BURST);
}

/* A thread can be preempted anywhere, so those places are all one site. */
OVPROF_INLINE uint32_t site_of(const struct kernel_layout *at, uint64_t task, uint16_t state)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint64_t hash = (task + state) * odd;

	if (state || !at->task_state) {
		uint64_t registers = kernel_word(task + at->task_stack) + at->stack_registers;

		hash = (hash + kernel_word(registers + sizeof(uint64_t) * PT_REGS_PC)) * odd;
		hash = (hash + kernel_word(registers + sizeof(uint64_t) * PT_REGS_SP)) * odd;
	}
	return hash >> 32;
}

OVPROF_INLINE long write_record(void *context, const struct kernel_layout *at, uint64_t task,
				struct sched_record *record, long chain_size)
{
	uint64_t size =
		__builtin_offsetof(struct sched_record, chain) + (chain_size > 0 ? chain_size : 0);

	record->facts.run_delay = at->task_run_delay ? kernel_word(task + at->task_run_delay) : 0;
	record->piece.kind = OVPROF_PIECE_SCHED;
	record->piece.size = size;
	return bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, record,
				     bound(size, sizeof(*record)));
}

/*
 * Returns whether the sample is kept.
 *
 * The kernel builds a sample's call chain before it asks whether to keep the sample. So the event
 * for switches has none, and this takes the chain when it is wanted.
 */
OVPROF_INLINE bool report_switch(void *context, const struct kernel_layout *at, uint64_t task,
				 uint32_t tid, struct scratch *scratch, struct last_waits *waits)
{
	struct sched_record *record = &scratch->record;
	struct sched_facts *facts = &record->facts;
	uint64_t now = bpf_ktime_get_ns(),
		 *last = &waits->slots[tid % NR_THREAD_SLOTS].site_and_stamp;
	uint32_t stamp = (now >> SCHED_SLICE_BITS) + (uint32_t)(tid * 0x9e3779b9);

	facts->state = at->task_state ? kernel_word(task + at->task_state) : 0;
	facts->site = site_of(at, task, facts->state);
	facts->is_exact = is_within_budget(&scratch->budget, facts->site, now);
	uint64_t current = (uint64_t)facts->site << 32 | stamp;

	if (facts->is_exact || bpf_get_prandom_u32() % DRAW_ODDS == 0) {
		/* A wait with a stack of its own needs the run delay at its end. */
		*last = 0;
		write_record(context, at, task, record,
			     bpf_get_stack(context, record->chain, sizeof(record->chain), 0));
		return true;
	}
	if (at->task_state && (facts->state ? *last == current : (uint32_t)*last == stamp))
		return false;
	*last = write_record(context, at, task, record, 0) ? 0 : current;
	return false;
}

/* The context has the sample's registers, and then its period. That of a switch is 1. */
SEC("perf_event") int ovprof_waits(uint64_t *context)
{
	const struct capture_settings *s = value_of(&settings);
	struct scratch *scratch = value_of(&scratches);
	struct last_waits *last = value_of(&last_waits);
	uint64_t task = bpf_get_current_task();
	uint32_t tid = bpf_get_current_pid_tgid();

	if (!s || !scratch || !last || !tid)
		return DROP_SAMPLE;
	if (context[PT_REGS_WORDS] > 1) {
		scratch->record.facts = (struct sched_facts){};
		write_record(context, &s->layout, task, &scratch->record, 0);
	} else if (!report_switch(context, &s->layout, task, tid, scratch, last)) {
		return DROP_SAMPLE;
	}
	bpf_tail_call(context, &next, 0);
	return KEEP_SAMPLE;
}
