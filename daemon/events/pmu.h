/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the kernel says of its PMUs in sysfs, and of its tracepoints in tracefs. */
#ifndef OVPROF_DAEMON_EVENTS_PMU_H
#define OVPROF_DAEMON_EVENTS_PMU_H

#include "daemon/events/event.h"

/* The name of the PMU as sysfs spells it, or NULL. The caller frees it. */
char *pmu_find(const struct event_catalog *catalog, const char *name);
/* The PMUs that each serve some of the cores: none, unless the CPU is hybrid. */
void pmu_list_hybrid(const struct event_catalog *catalog, string_list *ret);

/* Binds @event to the PMU, and to its CPUs. A generic event keeps its type. */
struct error *pmu_bind(const struct event_catalog *catalog, const char *pmu, struct event *event);
/* Applies one of its format fields, or one of its named events. @value may be NULL. */
struct error *pmu_apply_term(const struct event_catalog *catalog, const char *pmu, const char *name,
			     const char *value, struct event *event);
void pmu_events_list(const struct event_catalog *catalog, event_name_fn *fn, void *data);

bool tracepoint_find(const char *system, const char *name, struct perf_event_attr *attr);
bool tracepoints_are_listed(void);

#endif
