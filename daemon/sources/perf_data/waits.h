/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes the event wall-clock from what perf recorded: from the records of --switch-events, or from
 * the totals of --off-cpu.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_DATA_WAITS_H
#define OVPROF_DAEMON_SOURCES_PERF_DATA_WAITS_H

#include "daemon/sources/perf_data/header.h"

struct perf_waits {
	enum {
		WAITS_NONE,
		WAITS_FROM_SWITCHES,
		WAITS_FROM_TOTALS,
	} kind;
	struct wall_clock_record settings; /* its event comes after the file's own */
	int32_t totals_event;		   /* or UNKNOWN */
	bool totals_are_raw;
};

/* Gives the layouts of @header their parts. */
struct perf_waits perf_waits_find(struct perf_header *header);

/*
 * For a file from --off-cpu: emits the sample that @decoder has just decoded, and then once more if
 * it counts for wall-clock.
 */
void perf_waits_emit(const struct perf_waits *waits, struct perf_decoder *decoder,
		     struct sample_record sample, int64_t time, struct sink *sink);

#endif
