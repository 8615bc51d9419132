/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The event wall-clock. This follows every thread in scope through the records, and accounts for
 * all of its time.
 */
#ifndef OVPROF_DAEMON_PIPELINE_WALL_CLOCK_WALL_CLOCK_H
#define OVPROF_DAEMON_PIPELINE_WALL_CLOCK_WALL_CLOCK_H

#include "daemon/pipeline/wall_clock/thread_time.h"

struct wall_clock;

/* @ledger has its two functions and its origin, and outlives the result. */
struct wall_clock *wall_clock_create(struct time_ledger *ledger, struct machine *machine,
				     const struct wall_clock_record *record, int64_t time);
void wall_clock_destroy(struct wall_clock *w);

void wall_clock_add_sample(struct wall_clock *w, const struct sample_record *sample, int64_t time);
/* Takes any other record, before the machine does. */
void wall_clock_add_record(struct wall_clock *w, const struct record *record);

/* When wall_clock_tick() is due. It must come before any later record. */
int64_t wall_clock_next_tick(const struct wall_clock *w);
/* @time is that of the next record. */
void wall_clock_tick(struct wall_clock *w, int64_t time);

/* Call this after each drain. Returns whether it is waiting for the loader. */
bool wall_clock_probe(struct wall_clock *w, int64_t time);
/* Whether /proc is its only source of waits' stacks, so that it needs frequent drains. */
bool wall_clock_is_hurried(const struct wall_clock *w);
/* Charges all the time that is left. */
void wall_clock_finish(struct wall_clock *w, int64_t time);

#endif
