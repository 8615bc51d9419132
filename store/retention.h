/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Deletes data from a recording by age, by size or by session, and then deletes the names that are
 * no longer used.
 */
#ifndef OVPROF_STORE_RETENTION_H
#define OVPROF_STORE_RETENTION_H

#include "store/chunk.h"
#include "store/sql.h"

/* These all work within the caller's transaction. */

/*
 * Drops the current session's oldest segments, but never its last, until none ends before @time and
 * the file needs no more than @size. Returns whether it dropped any.
 */
bool retention_trim(struct sql *sql, int64_t time, uint64_t size);
void retention_drop_session(struct sql *sql, const char *name);
/* Drops the functions, images and domains that no chunk refers to. It reads every dictionary. */
void retention_sweep(struct sql *sql, struct chunk_codec *codec);

#endif
