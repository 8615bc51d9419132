/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Threads that run one function at the same time. The caller's thread is member 0. Between two
 * calls the others are asleep, so the caller may use their data without a lock.
 */
#ifndef OVPROF_DAEMON_RUN_TEAM_H
#define OVPROF_DAEMON_RUN_TEAM_H

#include "base/error.h"

#define MAX_TEAM_SIZE 64
#define WHOLE_TEAM UINT64_MAX

struct team;
typedef void team_fn(unsigned int member, void *data);

/* A team of one has no thread of its own. Even if it fails, destroy *@ret. */
struct error *team_create(unsigned int size, struct team **ret);
void team_destroy(struct team *team);
/* Runs @fn on each member whose bit is set in @members, and waits for them all. */
void team_run(struct team *team, uint64_t members, team_fn *fn, void *data);

#endif
