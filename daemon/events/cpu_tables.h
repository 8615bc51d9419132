/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CPU's own event names and unit masks, from libpfm4. */
#ifndef OVPROF_DAEMON_EVENTS_CPU_TABLES_H
#define OVPROF_DAEMON_EVENTS_CPU_TABLES_H

#include "daemon/events/event.h"
#include "kmod/intel/registers.h"

#if defined(__x86_64__) || defined(__i386__)
#define HOST_IS_X86 1
#else
#define HOST_IS_X86 0
#endif

/* Checks a --cpu-type, and returns libpfm4's name for it. */
struct error *cpu_tables_find_type(const char *cpu_type, const char **ret);
/* Whether CPUs of @type, a libpfm4 name, use Intel's event encoding. */
bool cpu_tables_is_intel(const char *type);

/* Whether the tables have the event named at the start of @text, which may be NAME:MASK. */
bool cpu_tables_know(const struct event_catalog *catalog, const char *text);
/* Sets @event from NAME[:MASK...][:MODIFIER...]. */
struct error *cpu_tables_encode(const struct event_catalog *catalog, const char *text,
				struct event *event);
/* Sets @event from a name and a numeric unit mask. Fails if the mask is reserved. */
struct error *cpu_tables_encode_mask(const struct event_catalog *catalog, const char *name,
				     uint64_t unit_mask, struct event *event);
void cpu_tables_list(const struct event_catalog *catalog, event_name_fn *fn, void *data);

#endif
