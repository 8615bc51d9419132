/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Deletes data from a recording by age, by size or by session, and then deletes the names that are
 * no longer used.
 */
#ifndef OVPROF_STORE_WRITE_RETENTION_H
#define OVPROF_STORE_WRITE_RETENTION_H

#include "store/chunk.h"
#include "store/sql.h"

/* These all work within the caller's transaction. */

struct retention_limits {
	int64_t time; /* nothing should be older, or 0 */
	uint64_t size;
};

/*
 * Drops the current session's oldest segments until the file is within @limits, and returns whether
 * it dropped any. The last segment goes only for its age. No segment may be open. @live_run is the
 * run that is being recorded, or 0.
 */
bool retention_trim(struct sql *sql, struct retention_limits limits, int64_t live_run);
void retention_drop_session(struct sql *sql, const char *name);
/* Drops the functions, images and domains that no chunk refers to. It reads every dictionary. */
void retention_sweep(struct sql *sql, struct chunk_codec *codec);

#endif
