/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the kernel says of its PMUs in sysfs. */
#ifndef OVPROF_DAEMON_EVENTS_PMU_H
#define OVPROF_DAEMON_EVENTS_PMU_H

#include "daemon/events/event.h"

/* The functions that list PMUs append their names as sysfs spells them. */

/* The PMU called @name or, as with uncore_imc or imc, its numbered instances. */
void pmu_list_named(const struct event_catalog *catalog, const char *name, string_list *ret);
/* The PMUs that have an event called @name. */
void pmu_list_having(const struct event_catalog *catalog, const char *name, string_list *ret);
/* The PMUs that are each on some of the cores: none, unless the CPU is hybrid. */
void pmu_list_hybrid(const struct event_catalog *catalog, string_list *ret);

/* Whether a PMU with that name exists. @pattern is a glob. */
bool pmu_exists(const struct event_catalog *catalog, const char *pattern);
bool pmu_has_event(const struct event_catalog *catalog, const char *pmu, const char *name);

/* Binds @event to the PMU, and to its CPUs. A generic event keeps its type. */
struct error *pmu_bind(const struct event_catalog *catalog, const char *pmu, struct event *event);
/* Applies one of its format fields, or one of its named events. @value may be NULL. */
struct error *pmu_apply_term(const struct event_catalog *catalog, const char *pmu, const char *name,
			     const char *value, struct event *event);
void pmu_events_list(const struct event_catalog *catalog, event_name_fn *fn, void *data);

#endif
