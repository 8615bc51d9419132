/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The back end for a fleet: the samples that `ovprof push` has sent to ClickHouse. */
#ifndef OVPROF_REPORT_FLEET_BACKEND_H
#define OVPROF_REPORT_FLEET_BACKEND_H

#include "report/query/backend.h"

extern const struct backend fleet_backend;

#endif
