/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Maps the fields of a report to the columns of a fleet's tables. */
#ifndef OVPROF_REPORT_FLEET_FIELDS_H
#define OVPROF_REPORT_FLEET_FIELDS_H

#include "report/query/profile.h"
#include "store/fleet/tables.h"

/* The field of each column. */
extern const enum field fleet_fields[FLEET_KEY_COUNT];

/* The mask of the columns that store @fields. A field that has no column is left out. */
uint32_t fleet_keys_of(uint64_t fields);

struct fleet_value fleet_value_of(const struct profile *profile, enum fleet_key key, uint64_t fact);
uint64_t fleet_fact_of(struct profile *profile, enum fleet_key key, struct fleet_value value);

#endif
