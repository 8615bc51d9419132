/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Fits a recording to the size of the machine: its default rate, its rings, and how many threads
 * read them. The aim is that no thread of the recorder needs more than half a core.
 */
#ifndef OVPROF_DAEMON_SOURCES_SIZING_H
#define OVPROF_DAEMON_SOURCES_SIZING_H

#include "daemon/sources/source.h"

#define LOWEST_DEFAULT_FREQUENCY 97
#define SIDE_BAND_RING_SIZE MIB

struct sizing {
	/* The caller sets these. The request's events must be known, and their rates not settled.
	 */
	const struct source_request *request;
	unsigned int busy_cpus; /* see scope_busy_cpus() */
	unsigned int nr_rings;
	const char *one_thread_for; /* what needs all CPUs' records in one order, or NULL */

	uint64_t frequency; /* for events that were given no rate */
	uint64_t ring_size; /* or 0, if source_default_ring_size() is small enough */
	uint64_t side_ring_size;
};

/* Fills in the rest of @s. Fails if --threads cannot be obeyed. */
struct error *sizing_choose(struct sizing *s);
/* How many threads to use. The caller may have lowered `frequency`. */
unsigned int sizing_threads(const struct sizing *s);
/* Notes whatever differs from the defaults of a small machine. */
void sizing_note(const struct sizing *s);

/*
 * Sets the group of each of @cpus in @ret, which is indexed by CPU. Neighbours share a group, and
 * each group gets an equal part of @busy and of the rest.
 */
void sizing_group_cpus(const struct cpu_set *cpus, const struct cpu_set *busy,
		       unsigned int nr_groups, uint8_t ret[MAX_CPUS]);

#endif
