/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf_event_open(2): what this kernel and this user can do with it, and why a call failed. */
#ifndef OVPROF_DAEMON_SOURCES_PERF_OPEN_H
#define OVPROF_DAEMON_SOURCES_PERF_OPEN_H

#include "daemon/events/event.h"
#include "daemon/run/scope.h"

/* Returns a descriptor, or -1 with errno set. */
int perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
	      unsigned long flags);
/* Likewise, with the parts of @event that do not fit in an attr. @event may be NULL. */
int perf_open_event(const struct event *event, const struct perf_event_attr *attr, int pid, int cpu,
		    int group_fd, unsigned long flags);
/* An event that counts nothing, with records on CLOCK_MONOTONIC. It is disabled. */
struct perf_event_attr perf_dummy_attr(void);
/* Whether the kernel takes @attr for this process. If not, errno says why. */
bool perf_accepts(struct perf_event_attr attr);

/* Explains errno. @event is NULL for a dummy. */
struct error *perf_open_error(const struct event *event, const struct scope *scope);
/* Fails, with the smallest fix, if this user cannot watch even their own programs. */
struct error *perf_check_access(void);
/* Whether this machine has the event, whichever modes this user may see. */
bool perf_has_event(struct perf_event_attr attr);
bool perf_has_pmu(void);
bool perf_may_see_kernel(void);
/* kernel.perf_event_paranoid */
long perf_paranoia(void);

/* Fills an empty list with cycles or, saying so, with cpu-clock. */
struct error *perf_default_event(const struct event_catalog *catalog, event_list *events,
				 struct notes *notes);

#endif
