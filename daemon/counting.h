/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plain counting, with no sampling: what `ovprof count` does. */
#ifndef OVPROF_DAEMON_COUNTING_H
#define OVPROF_DAEMON_COUNTING_H

#include "daemon/sources/counter_set.h"

/* The counts of one interval, or of the whole run. */
struct count_results {
	const struct event_info *events;
	size_t nr_events;
	const struct count *counts; /* by CPU and then by event; their times count from the start */
	size_t nr_counts;
	/* NULL unless regions of firmware are measured. It is empty until the last interval. */
	const region_counts *regions;
	bool is_whole; /* see run_loop_is_whole() */
};

/* It is first called with no counts before each run, so that it can return an error early. */
typedef struct error *count_fn(const struct count_results *results, void *data);

/* *@status_ret is the command's. */
struct error *count_events(const struct count_options *options, const char *const *command,
			   count_fn *fn, void *data, struct notes *notes, int *status_ret);

#endif
