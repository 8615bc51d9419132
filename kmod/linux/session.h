/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module's internal types. A session holds the state of one armed /dev/ovprof file. It owns a
 * ring buffer for each selected CPU, and a back end fills the rings with samples.
 */
#ifndef OVPROF_KMOD_LINUX_SESSION_H
#define OVPROF_KMOD_LINUX_SESSION_H

#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/wait.h>

#define OVPROF_LOAD_ACQUIRE(p) smp_load_acquire(p)
#define OVPROF_STORE_RELEASE(p, value) smp_store_release(p, value)
#include "abi.h"

struct perf_event;
struct pt_regs;

struct session_cpu {
	struct session *session;
	unsigned int number;
	bool armed;

	void *memory; /* the ring's header page, followed by its data area */
	struct ovprof_producer producer;
	struct irq_work wakeup;
	/*
	 * `busy` is set while a handler is writing a sample. If an NMI interrupts that handler, the
	 * NMI's sample is dropped and counted in `nested`.
	 */
	atomic_t busy, nested;
	union {
		struct {
			struct ovprof_sample sample;
			uint64_t frames[OVPROF_MAX_FRAMES];
		};
		uint64_t words[sizeof(struct ovprof_sample) / 8 + OVPROF_MAX_FRAMES];
	} scratch;
	struct ovprof_piece_buffer piece;
	void *backend_data;
};

struct session {
	struct ovprof_arm request;
	const struct backend *backend;
	struct pid_namespace *pids;
	struct session_cpu **cpus; /* indexed by CPU number; NULL if not selected */
	bool running;
	wait_queue_head_t readers;
	struct ovprof_count counts[OVPROF_MAX_EVENTS];
	unsigned int missed_cpus;
};

/* All callbacks run with main.c's `lock` held. Only `detach` may be NULL. */
struct backend {
	int (*attach)(struct session *session);
	void (*detach)(struct session *session);
	/*
	 * Sets up a CPU's counters without starting them. On failure, sets request.failed_event if
	 * one event is the cause.
	 */
	int (*arm)(struct session_cpu *cpu);
	int (*start)(struct session_cpu *cpu);
	/*
	 * Stops the CPU's counters, adds their values to the session's counts, and frees
	 * backend_data. No sample arrives after this returns.
	 */
	void (*disarm)(struct session_cpu *cpu);
};

extern const struct backend counters_backend, intel_backend;
enum intel_status intel_backend_identify(struct intel_features *ret);
/* Restores a CPU's registers just before it goes offline. Called with the hotplug lock held. */
void intel_backend_cpu_going_down(unsigned int cpu);

/* Writes one sample to @cpu's ring. Safe to call in any context, including NMI. */
void record_sample(struct session_cpu *cpu, unsigned int event, uint64_t weight, bool throttled,
		   struct pt_regs *regs);
/*
 * Adds `nested` to the ring's drop count. Outside record_sample(), call this only after the CPU has
 * been disarmed.
 */
void settle_drops(struct session_cpu *cpu);

#endif
