/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A guest's processes and their mappings. No records announce them, so they come from the state
 * that is copied with each sample, and from surveys of the guest's memory that follow the samples.
 *
 * A sample may use a mapping in one of three cases. The mapping came with the sample. Or the sample
 * has the same stamp as the survey that listed the mapping. Or the surveys before and after the
 * sample both listed it, and nothing else has ever been seen at its addresses.
 */
#ifndef OVPROF_DAEMON_GUESTS_GUEST_TASKS_H
#define OVPROF_DAEMON_GUESTS_GUEST_TASKS_H

#include "daemon/introspect/mappings.h"
#include "daemon/machine/machine.h"

struct guest_machine;

struct guest_process {
	uint64_t start_time, mm_id;
	/* Code was unmapped in this range, so two surveys that agree prove nothing about it. */
	uint64_t reused_start, reused_end;

	/* From the last survey of it. */
	uint64_t survey;	  /* its number */
	int64_t surveyed_at;	  /* when it ended */
	struct guest_stamp stamp; /* or zeros, if its mappings are not exactly those of a stamp */
	/* The version of the address space for the third case, and the time from which it holds. */
	uint64_t stable_version;
	int64_t stable_since;
};

/*
 * Sets the process of @site from the state of @sample, which must be of this boot. Returns the
 * survey to wait for before guest_tasks_settle(), or NULL if the site is ready.
 */
struct job *guest_tasks_enter(struct guest_machine *guest, const struct sample_record *sample,
			      struct site *site);
/* Chooses the mappings for a pinned site. @survey is the number of the survey that it waited for.
 */
void guest_tasks_settle(struct site *site, const struct guest_state *state, uint64_t survey);

/* Takes in what a survey found of one process. */
void guest_tasks_update(struct guest_machine *guest, int32_t pid, uint64_t survey, int64_t ended,
			const struct guest_mappings *found);

#endif
