/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interface of a source of plain counts, for `ovprof count`. */
#ifndef OVPROF_DAEMON_SOURCES_COUNTER_SET_H
#define OVPROF_DAEMON_SOURCES_COUNTER_SET_H

#include "daemon/events/event.h"
#include "daemon/run/scope.h"
#include "daemon/sources/board/options.h"
#include "store/count_sum.h"

struct count_options {
	word_list events;
	bool per_cpu;
	bool detailed, topdown; /* each adds some events */
	int64_t interval;	/* or 0 */
	uint64_t repeat;	/* or 0 */
	const char *output;	/* a recording to save the counts in, or NULL */
	struct scope_options scope;
	struct board_options board;
};

typedef VEC(struct count) count_list;

#define COUNTER_TEND_INTERVAL (50 * NS_PER_MS)

/* A set that fails to open must still be closed. */
struct counter_set {
	event_list events;
	const char *description;
	const char *arch; /* of the target, if that is not this machine */
	int64_t duration; /* if the counts are final already: the time that they cover */
	size_t nr_cpus;	  /* of the target, if that is not this machine */
	const region_counts *regions; /* or NULL; complete once the set has been disabled */
	struct error *(*enable)(struct counter_set *set, bool on);
	/* Adds what has come since the last call, by CPU and then by event. */
	struct error *(*read)(struct counter_set *set, count_list *cells);
	void (*close)(struct counter_set *set);
	/*
	 * These two may be NULL. The first is called every COUNTER_TEND_INTERVAL, the other at the
	 * end.
	 */
	struct error *(*tend)(struct counter_set *set);
	void (*remark)(struct counter_set *set, struct notes *notes);
};

struct error *perf_counting_open(const struct count_options *options, const struct scope *scope,
				 struct notes *notes, struct counter_set **ret);
struct error *board_counting_open(const struct count_options *options, const struct scope *scope,
				  struct notes *notes, struct counter_set **ret);

#endif
