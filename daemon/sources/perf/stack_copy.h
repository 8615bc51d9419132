/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How the perf source gets user stacks: from the capture program where it can be used, and
 * otherwise from the kernel's own copy. If guests' memory is to be read, a second program copies
 * their state and their stacks. Another is loaded when a Python process is first seen.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_STACK_COPY_H
#define OVPROF_DAEMON_SOURCES_PERF_STACK_COPY_H

#include "daemon/capture/kvm.h"
#include "daemon/python/plan.h"
#include "daemon/sources/perf/counters.h"

/* A zeroed one copies no stacks. */
struct stack_copy {
	struct program *capture;    /* or NULL */
	struct kvm_capture *guests; /* or NULL */
	struct program *waits;	    /* for wall-clock, or NULL */
	struct program *python;	    /* or NULL */
	struct python_access python_access;
	struct error *no_python;     /* why there will be no such program, or NULL */
	struct kernel_layout layout; /* as `waits` knows it */
	perf_counters outputs;	     /* through which they write, for each CPU */
	uint32_t kernel_size;	     /* for `sample_stack_user`, if the kernel copies */
	uint64_t smallest_ring;	     /* that holds one sample */
	bool watches_tracers;
	uint32_t last_program; /* the newest BPF program that has been looked at */
	int64_t next_check;
};

/* The request's events must be known. It sets `origin->guests` and `origin->python`. */
struct error *stack_copy_init(struct stack_copy *copy, const struct source_request *request,
			      struct origin *origin);
/* Sets `waits`, if the capture program is in use. */
struct error *stack_copy_load_waits(struct stack_copy *copy);
void stack_copy_deinit(struct stack_copy *copy);

/* Adds what it needs to the attr that all events share. */
void stack_copy_set_attr(const struct stack_copy *copy, const struct arch *arch,
			 struct perf_event_attr *attr);
/* Lets the capture program write to @rings. */
struct error *stack_copy_connect(struct stack_copy *copy, const perf_rings *rings,
				 const struct perf_event_attr *common);
/*
 * Call this after each drain. It reconnects CPUs that have been offline, and notes new tracing
 * programs.
 */
void stack_copy_tend(struct stack_copy *copy, const perf_rings *rings,
		     const struct perf_event_attr *common, struct notes *notes);
struct error *stack_copy_attach(const struct stack_copy *copy, const struct event *event,
				const struct perf_counter *counter);

#endif
