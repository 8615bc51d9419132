/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The PMUs that the kernel describes in sysfs. */
#ifndef OVPROF_DAEMON_EVENTS_PMU_H
#define OVPROF_DAEMON_EVENTS_PMU_H

#include "daemon/events/event.h"

/* The functions that list PMUs append their names as sysfs spells them. */

/* The PMU called @name, or its numbered instances: both uncore_imc and imc match uncore_imc_0. */
void pmu_list_named(const struct event_catalog *catalog, const char *name, string_list *ret);
/* The PMUs that have an event called @name. */
void pmu_list_having(const struct event_catalog *catalog, const char *name, string_list *ret);
/* The PMU of each kind of core on a hybrid CPU. Appends nothing on other CPUs. */
void pmu_list_hybrid(const struct event_catalog *catalog, string_list *ret);

/* Whether the name of any PMU matches the glob @pattern. */
bool pmu_exists(const struct event_catalog *catalog, const char *pattern);
bool pmu_has_event(const struct event_catalog *catalog, const char *pmu, const char *name);

/* Binds @event to the PMU, and to its CPUs. A generic event keeps its type. */
struct error *pmu_bind(const struct event_catalog *catalog, const char *pmu, struct event *event);
/* Applies the PMU's format field or named event @name to @event. @value may be NULL. */
struct error *pmu_apply_term(const struct event_catalog *catalog, const char *pmu, const char *name,
			     const char *value, struct event *event);
void pmu_events_list(const struct event_catalog *catalog, event_name_fn *fn, void *data);

#endif
