/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One thread's time, as a series of runs and waits, and how it is charged to stacks.
 *
 * The switch records give the exact length of each. Time on the CPU goes to the thread's next timer
 * sample. A wait goes to its own stack if one was taken. Otherwise it goes to the stack of a
 * similar wait: one of the same thread, at the same site, and of about the same length. That stack
 * was drawn at random from such waits, so the estimate has no bias.
 */
#ifndef OVPROF_DAEMON_PIPELINE_WALL_CLOCK_THREAD_TIME_H
#define OVPROF_DAEMON_PIPELINE_WALL_CLOCK_THREAD_TIME_H

#include "daemon/pipeline/wall_clock/kept_stack.h"

/* Where the threads' time goes, and what they have in common. */
struct time_ledger {
	/* Builds the stack of @sample. The result may still be waiting for the loader. */
	struct kept_stack *(*keep)(struct time_ledger *ledger, const struct sample_record *sample,
				   int64_t time, bool is_of_wait);
	void (*charge)(struct time_ledger *ledger, struct kept_stack *kept,
		       const struct charge *charge);
	int64_t origin; /* no charge spans a whole number of seconds from this time */
	struct wall_clock_record settings; /* without the threads */
	bool can_probe;			   /* the threads are in /proc */
	int64_t gap_end;		   /* before this time, records may be missing */
};

struct wait {
	int64_t began, charged_until;
	int64_t ended;	    /* or 0 */
	int64_t woken;	    /* once it has ended: when the thread became runnable */
	int64_t known_from; /* no record of the thread is missing since then */
	enum state state;
	struct kept_stack *stack; /* or NULL */
	uint32_t site;
	int32_t cpu;
	bool is_drawn;	     /* its stack was taken by chance */
	bool is_unsettled;   /* no record has given the run delay at its end */
	bool may_be_running; /* /proc does not tell that from runnable */
	enum {
		PROBE_NONE,
		PROBE_PENDING, /* its stack is being read from /proc, so it cannot be charged yet */
		PROBE_DONE,
	} probe;
};

/* Waits that can stand for one another. */
struct wait_group {
	uint64_t key;
	struct kept_stack *stack; /* of one of them, or NULL */
	bool is_drawn;
	enum state state;
	uint64_t waited, runnable; /* the time of those with no stack, until it is charged */
	uint64_t unsettled;	   /* the part of `waited` that the next run delay covers */
	int64_t last_time;
	int32_t cpu;
};

struct thread_time {
	int32_t key; /* tid */
	int32_t pid, cpu;
	uint64_t cgroup;
	bool runs_guest;
	bool is_missing; /* from the system, at the last tick */
	enum {
		THREAD_WAITS,
		THREAD_RUNS,
		THREAD_EXITED
	} phase;
	int64_t since;	     /* of the phase; while it runs, of the time that is not in `ran` */
	int64_t last_record; /* or 0 */

	uint64_t ran, ran_unsampled; /* not yet charged */
	struct kept_stack *last_sample;
	enum state last_state;
	uint64_t recent_run, recent_time; /* both decay, and show whether it is idle */

	struct kept_stack *next_stack; /* from a sample that precedes the switch record */
	bool next_is_drawn;
	/* The last wait is kept after it has ended, until `run_delay` shows when it was woken. */
	struct wait wait;
	struct wait probed; /* an earlier one, whose probe is still pending */
	uint64_t run_delay; /* or 0 */
	/* Of the last wait that the BPF program reported, other than for preemption. */
	uint32_t site;
	enum state site_state;
	VEC(struct wait_group) groups;
};

typedef HASH_TABLE(struct thread_time) thread_times;

/* The thread is in a wait from @time on. Its state may be unknown. */
void thread_time_init(struct thread_time *t, const struct time_ledger *ledger, struct thread_id id,
		      enum state state, int64_t time);
void thread_time_deinit(struct thread_time *t);

void thread_time_add_sample(struct thread_time *t, struct time_ledger *ledger,
			    const struct sample_record *sample, int64_t time);
void thread_time_add_switch(struct thread_time *t, struct time_ledger *ledger,
			    const struct switch_record *record, int64_t time);
/* From @time to the ledger's `gap_end`, the thread's records may be missing. */
void thread_time_add_gap(struct thread_time *t, struct time_ledger *ledger, int64_t time);
/*
 * Takes in what /proc showed of the wait with PROBE_PENDING, up to @read_until. The state may be
 * unknown, and @sample may be NULL.
 */
void thread_time_add_probe(struct thread_time *t, struct time_ledger *ledger, enum state state,
			   const struct sample_record *sample, int64_t read_until);

/* Charges what it can. Call this at each whole second from the ledger's origin. */
void thread_time_tick(struct thread_time *t, struct time_ledger *ledger, int64_t time);
/* Charges everything up to @time, but for a wait with PROBE_PENDING. The thread has then exited, or
 * runs on. */
void thread_time_close(struct thread_time *t, struct time_ledger *ledger, int64_t time,
		       bool has_exited);

/* A wait with no stack is left to its group if it is shorter than this. */
#define LONG_WAIT (20 * NS_PER_MS)
/* A longer stretch is charged in one piece. Ticks usually keep them far shorter. */
#define LONGEST_SPLIT (60 * NS_PER_S)

#endif
