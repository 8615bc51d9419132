/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of the kernel's side of perf_event_open(2) on machines with hardware counters. It is
 * linked into a copy of ovprof in place of the C library's calls, and OVPROF_MODEL names the
 * machine.
 *
 * A modelled counter rests on real cpu-clock events, which say when and where the real workload
 * ran. The model turns that time into events, at rates that tests can rely on:
 *
 *                     CPU 0   other CPUs
 *   cycles a ns       3       1
 *   instructions      2       1            for each cycle
 *   slots             6       5            for each cycle: 40% retiring, 10% bad speculation,
 *                                          20% frontend bound and 30% backend bound
 *
 * Its rules for refusing, scheduling and sampling follow Linux's kernel/events/core.c,
 * arch/x86/events and drivers/perf. It never opens a real event on a whole CPU.
 */
#ifndef OVPROF_TESTS_MODEL_MODEL_H
#define OVPROF_TESTS_MODEL_MODEL_H

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/hash_table.h"

enum pmu_kind {
	PMU_INTEL,
	PMU_AMD,
	PMU_IBS,
	PMU_ARM,
	PMU_APPLE,
	PMU_PACKAGE, /* outside the cores */
};

enum pmu_cpus {
	ALL_CPUS,
	BIG_CPUS, /* CPU 0 */
	LITTLE_CPUS,
};

struct pmu {
	const char *name;
	uint32_t type;
	enum pmu_kind kind;
	enum pmu_cpus cpus;
	unsigned int counters; /* the general ones */
	bool has_topdown_metrics;
	const char *lacks; /* generic events, each between spaces */
	const char *table; /* libpfm4's for it, as NAME or NAME=STAND-IN */
	const char *const
		*files; /* in its sysfs directory: a path, its contents, and so on to NULL */
};

struct machine {
	const char *name;
	unsigned int kernel; /* 601 for Linux 6.1 */
	bool has_kvm;
	struct pmu pmus[5]; /* ends with an empty one */
};

/* machines.c */
extern const struct machine *machine;
/* Where the model keeps a file of /sys, or @path if it is not modelled. It lasts until the next
 * call. */
const char *machine_path(const char *path);
bool pmu_is_on(const struct pmu *pmu, int cpu);

/* What a sampling counter knows of one thread. */
struct thread_state {
	uint32_t key;
	uint64_t period;
	double pending; /* events since the last overflow */
	uint64_t time_run, time_counted, samples;
	buffer last_tick;
};

struct clock {
	int fd, cpu;
};

struct counter {
	struct perf_event_attr attr; /* as the PMU got it */
	const struct pmu *pmu;
	int pid, cpu;
	uint64_t id;
	struct counter *leader;		 /* itself, if it has no other */
	VEC(struct clock) clocks;	 /* the first has the descriptor that ovprof holds */
	int64_t enabled_at, enabled_for; /* of a package's counter, which has no real clock */
	HASH_TABLE(struct thread_state) threads;
};

typedef VEC(struct counter *) counter_list;

/* boundary.c: all the open ones, in the order in which they were opened. */
extern counter_list counters;

/* rules.c */
/* Finds the counter's PMU. Returns 0, or the errno with which the kernel would refuse it. */
int counter_check(struct counter *counter);
/* Events a nanosecond. */
double counter_rate(const struct counter *counter, int cpu);
/* Whether it has the hardware at @time, and for what share of all time. */
bool counter_is_scheduled(const struct counter *counter, int cpu, uint64_t time);
double counter_share(const struct counter *counter, int cpu);

/* sampling.c */
#define TICK (250 * NS_PER_US)
/*
 * No test runs long enough for this period to end, so its counter needs no timer. A dozen timers at
 * once can make the real kernel suspend a CPU's timer interrupts for many milliseconds.
 */
#define ENDLESS_PERIOD UINT64_C(1000000000000)
/* The attr of the real event that a counter rests on. */
struct perf_event_attr clock_attr(const struct counter *counter);
/* Appends what ovprof is to read in place of one real record. */
void translate_record(struct cursor record, buffer *ret);

#endif
