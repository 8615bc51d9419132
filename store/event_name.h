/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Event names, which follow perf: [PMU/]BASE[/][:]MODIFIERS, as in cycles:u or cpu_core/cycles/u.
 *
 * On a hybrid CPU each kind of core has its own PMU, so one hardware event is recorded as several
 * parts, one for each PMU. The parts share a name, such as cycles, and differ in their `pmu`.
 */
#ifndef OVPROF_STORE_EVENT_NAME_H
#define OVPROF_STORE_EVENT_NAME_H

#include "base/arena.h"
#include "store/model.h"

/* Whether @pmu is the PMU of one kind of core, judging by its name in sysfs. */
bool pmu_name_is_core(const char *pmu);

/* The caller frees the strings that the following functions return. */

/* cpu_core/cycles/u gives cycles. */
char *event_name_base(const char *name);
/* cpu_core/cycles/u gives cpu_core. Returns NULL if the name does not start with a core's PMU. */
char *event_name_core_pmu(const char *name);
/* cpu_core/cycles/u gives cycles:u. A name without a core's PMU is copied. */
char *event_name_without_pmu(const char *name);
/* The name of one part: cycles:u on cpu_core gives cpu_core/cycles:u/. @pmu may be NULL. */
char *event_name_on_pmu(const char *name, const char *pmu);
/* cycles:ppu gives cycles:u. Precision does not change what is counted. */
char *event_name_without_precision(const char *name);

/*
 * Turns events of one run that are named like cpu_atom/cycles/ and cpu_core/cycles/ into the parts
 * of one event. An event that is on one PMU only keeps its name. New strings go in @strings.
 */
void event_infos_join_parts(struct event_info *const *events, size_t count, struct arena *strings);

/* The `encoding` of a perf event, as docs/format.md specifies it. */
struct event_encoding {
	bool is_perf_event; /* if not, as for firmware's events, the other members are empty */
	char selector[192]; /* the type and the config words */
	char modes[32];
};

/* @encoding may be NULL. The terms that say how precisely the event is sampled are left out. */
struct event_encoding event_encoding_decode(const char *encoding);

#endif
