/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Pairs each exit from a guest with its thread's next entry, and emits the pair as one guest
 * sample. The sample has the time of the entry, and its weight is the time since the exit.
 *
 * If records may be missing between an exit and an entry, the two may not belong together. Such an
 * exit is emitted as a loss. All calls must come in order of time.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_EXIT_PAIRS_H
#define OVPROF_DAEMON_SOURCES_PERF_EXIT_PAIRS_H

#include "daemon/stream/record.h"

struct open_exit {
	int32_t key; /* the thread */
	int32_t pid, cpu;
	int64_t time;
	uint64_t address, cgroup;
	const char *reason; /* as in struct details, or NULL if the record was damaged */
};

/* A zeroed one is empty. */
struct exit_pairs {
	uint32_t event;
	HASH_TABLE(struct open_exit) open;
	int64_t doubtful_until;
	int64_t stopped_at; /* if it is not 0, entries after this time may not have been recorded */
	uint64_t seen;	    /* exits */
	uint64_t dropped;   /* exits that were not seen, and have been emitted as losses */
};

void exit_pairs_deinit(struct exit_pairs *pairs);

void exit_pairs_begin(struct exit_pairs *pairs, const struct open_exit *exit, struct sink *sink);
/* The thread entered its guest, or ended. */
void exit_pairs_end(struct exit_pairs *pairs, int32_t tid, int64_t time, struct sink *sink);

/* Records may be missing, from the latest call up to @time, which may be later than the next call.
 */
static inline void exit_pairs_doubt(struct exit_pairs *pairs, int64_t time)
{
	pairs->doubtful_until = MAX(pairs->doubtful_until, time);
}

/* Emits a loss for @count exits whose records were dropped. */
void exit_pairs_drop(struct exit_pairs *pairs, uint64_t count, int32_t cpu, int64_t time,
		     struct sink *sink);

/*
 * Ends the exits that are still open at `stopped_at`. The kernel counted @total exits, so any
 * others that were neither seen nor dropped are emitted as a loss.
 */
void exit_pairs_finish(struct exit_pairs *pairs, uint64_t total, struct sink *sink);

#endif
