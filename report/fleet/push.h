/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names a recording's stacks, sums them by the second, and hands them to a fleet. */
#ifndef OVPROF_REPORT_FLEET_PUSH_H
#define OVPROF_REPORT_FLEET_PUSH_H

#include "report/query/profile.h"
#include "store/fleet/write.h"

/* The profile's filter must pass everything. */
struct error *profile_push(struct profile *profile, struct fleet_writer *writer,
			   struct fleet_progress *ret);

#endif
