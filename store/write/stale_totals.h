/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The recorder rewrites a large segment's totals only now and then, so after a kill they can lack
 * the newest chunks. Reports read those chunks, but the SQL views cannot. This brings the totals up
 * to date.
 */
#ifndef OVPROF_STORE_WRITE_STALE_TOTALS_H
#define OVPROF_STORE_WRITE_STALE_TOTALS_H

#include "store/recording.h"

bool recording_has_stale_totals(const struct recording *recording);
/* The file must be in WAL mode. The caller holds the writer's lock, and no SQLite connection. */
struct error *update_stale_totals(const char *path);

#endif
