/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Older formats. A reader takes them as they are. A writer that adds to a recording first brings it
 * up to the current format.
 */
#ifndef OVPROF_STORE_MIGRATION_H
#define OVPROF_STORE_MIGRATION_H

#include "store/recording.h"
#include "store/sql.h"

/* Upgrades the file in one transaction, so a kill leaves either format. Errors stick in @sql. */
void store_migrate(struct sql *sql);

/* Gives the catalog that was loaded from a file of an older format its current meaning. */
void recording_upgrade_catalog(struct recording *recording);

/* Joins the parts of each run's hybrid events, where they were stored under separate names. */
void recording_join_event_parts(struct recording *recording);

#endif
