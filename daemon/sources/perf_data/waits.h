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
	int32_t totals_event;
};

/* Gives the layouts of @header their parts. */
struct perf_waits perf_waits_find(struct perf_header *header);

/* With WAITS_FROM_TOTALS: emits the sample @record again for wall-clock, if it counts for that. */
void perf_waits_emit(const struct perf_waits *waits, const struct record *record,
		     struct sink *sink);

#endif
