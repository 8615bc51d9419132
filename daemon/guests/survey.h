/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A survey is one loader job that reads whatever a guest's recent samples need from its memory: the
 * mappings of some processes, its modules, and its CPUs. The first survey of a boot also reads the
 * kernel's layout, after which the source starts to copy the guest's state.
 *
 * Samples add their requests to the next survey, and wait for it. It starts after the drain that
 * brought them, so it sees the guest as it is after all of them.
 */
#ifndef OVPROF_DAEMON_GUESTS_SURVEY_H
#define OVPROF_DAEMON_GUESTS_SURVEY_H

#include "daemon/images/loader.h"
#include "daemon/introspect/state.h"

struct guest_machine;

/* A zeroed one is idle. */
struct surveys {
	struct survey *next, *running; /* either may be NULL */
	uint64_t count;
	int64_t next_start;
	int64_t cpus_read_at;
};

/* Releases the samples that wait for a survey that has not started. */
void surveys_cancel(struct surveys *surveys);
void surveys_deinit(struct surveys *surveys);

/* These add a request, and return the survey's job. */
struct job *survey_process(struct guest_machine *guest, const struct guest_state *state);
struct job *survey_modules(struct guest_machine *guest);
/* Reads the CPUs again, unless that was requested within the last @age. */
void survey_cpus(struct guest_machine *guest, int64_t now, int64_t age);

uint64_t survey_number(const struct job *job);
/* Starts the next survey, if it has requests. Unless @hurried, it first rests after the last. */
void surveys_start(struct guest_machine *guest, bool hurried);

#endif
