/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Watches for processes that map CPython, and has the source walk their frames from then on. Only
 * the sampling thread uses this.
 */
#ifndef OVPROF_DAEMON_RUNTIMES_PYTHON_H
#define OVPROF_DAEMON_RUNTIMES_PYTHON_H

#include "daemon/machine/machine.h"

/* Zero it, and set `machine`, whose origin must have `python`. */
struct python_watch {
	struct machine *machine;
	/* Mappings whose files are still being opened. */
	VEC(struct python_candidate {
		struct process *process;
		uint64_t address;
	}) candidates;
	VEC(struct process *) followed;
	/* How many of those each plan is for, by where their stacks started. */
	HASH_TABLE(struct {
		uint64_t key;
		unsigned int count;
	}) plans;
	HASH_TABLE(struct { struct python_job *key; }) jobs;
};

void python_watch_deinit(struct python_watch *watch);
/* Call this after the machine has taken in @record. */
void python_watch_add_record(struct python_watch *watch, const struct record *record);
/* Call this after the loader has finished jobs. */
void python_watch_advance(struct python_watch *watch);
/* Forgets the processes that have ended. */
void python_watch_tidy(struct python_watch *watch);

#endif
