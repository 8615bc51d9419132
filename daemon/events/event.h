/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Events as the user names them, resolved to the encodings that the kernel or the hardware needs.
 */
#ifndef OVPROF_DAEMON_EVENTS_EVENT_H
#define OVPROF_DAEMON_EVENTS_EVENT_H

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/parse.h"
#include "store/model.h"

/*
 * What one perf_event_open() call opens on each CPU. On a hybrid CPU a name such as cycles gives
 * one of these for each kind of core; see store/event_name.h. It owns its strings and its CPU set.
 */
struct event {
	char *name;
	char *encoding; /* in words */
	char *unit;	/* or NULL, if the attr implies it */
	double scale;	/* or 0; a count times this is in `unit` */

	struct perf_event_attr
		attr;		   /* what to count and in which modes, but not how to sample it */
	uint64_t config3, config4; /* which older headers lack in the attr */
	int64_t unit_mask;
	uint64_t period, frequency; /* its own, if it has one */

	char *pmu;	      /* or NULL, if it is not bound to one */
	struct cpu_set *cpus; /* or NULL, if it counts on all CPUs */
	bool package_wide;    /* its PMU is outside the cores, and cannot follow a task */

	/* Events with the same number are scheduled together, led by the first. 0 is no group. */
	uint32_t group;
	bool weak_group;   /* the group may be split up if it does not fit on the PMU */
	bool reads_group;  /* :S, so the other events of its group are only counted */
	bool counted;	   /* it is read at the samples of another, and does not interrupt */
	bool modes_chosen; /* the user said which of user and kernel */
	bool precise_max;  /* as precise as the CPU allows */
	bool optional;	   /* ovprof chose it, so it is left out if the machine lacks it */
};

typedef VEC(struct event) event_list;

struct event event_copy(const struct event *event);
void event_deinit(struct event *event);
void event_list_deinit(event_list *events);
#define _cleanup_events_ _cleanup_(event_list_deinit)

/*
 * Takes @event and describes it. Only its parts on other PMUs may share its name, or it is renamed.
 */
void events_add(event_list *events, struct event event);
void events_remove(event_list *events, size_t position);
/* Makes one event of cpu_atom/cycles/ and cpu_core/cycles/. */
void events_join_parts(event_list *events);

static inline bool event_runs_on(const struct event *event, int cpu)
{
	return !event->cpus || cpu_set_has(event->cpus, cpu);
}

bool event_is_clock(const struct perf_event_attr *attr);
/* Whether it takes one of the CPU's counters. */
bool event_is_hardware(const struct perf_event_attr *attr);
/* Call this after changing its attr. */
void event_update_encoding(struct event *event);
struct event_info event_to_info(const struct event *event);

/* Where names come from: this machine, or the tables for another type of CPU. */
struct event_catalog {
	const char *pmu_directory;     /* in sysfs */
	const char *tracing_directory; /* tracefs */
	const char *cpu_type;	       /* libpfm4's name for it; NULL for this machine's */
	bool is_intel;
	const char *pmu; /* if set, names are looked up for this PMU only */
};

/* @cpu_type may be NULL. */
struct error *event_catalog_init(struct event_catalog *catalog, const char *cpu_type);

/* Appends the events and {groups} of a comma-separated list. One name may give several. */
struct error *events_parse(const struct event_catalog *catalog, const char *text, event_list *ret);

/* What an x86 counter's event select register holds while it samples @event, if that is known. */
bool event_select_value(const struct event_catalog *catalog, const struct event *event,
			uint64_t *ret);

struct event_name {
	const char *name;
	const char *group;	 /* the heading to list it under */
	const char *description; /* or NULL */
	const char *masks;	 /* those that may follow it, or NULL */
};

typedef void event_name_fn(const struct event_name *name, void *data);
void event_catalog_list(const struct event_catalog *catalog, event_name_fn *fn, void *data);

#endif
