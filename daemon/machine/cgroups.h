/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The paths of a machine's cgroups, by id. */
#ifndef OVPROF_DAEMON_MACHINE_CGROUPS_H
#define OVPROF_DAEMON_MACHINE_CGROUPS_H

#include "base/hash_table.h"
#include "daemon/stream/record.h"

/* A zeroed one is empty. */
struct cgroups {
	HASH_TABLE(struct {
		uint64_t key;
		char *path;
	}) known;
	size_t after_trim;
};

void cgroups_deinit(struct cgroups *cgroups);
void cgroups_add(struct cgroups *cgroups, const struct cgroup_record *record);
/* NULL if it is unknown. */
const char *cgroups_path(const struct cgroups *cgroups, uint64_t id);
/*
 * For this machine: forgets removed cgroups, once there may be many. The kernel reports only new
 * ones.
 */
void cgroups_trim(struct cgroups *cgroups);

#endif
