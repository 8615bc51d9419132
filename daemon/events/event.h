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

#define EXITS_EVENT "kvm-exits"
#define WALL_CLOCK_EVENT "wall-clock"

/*
 * What one perf_event_open() call opens on each CPU. On a hybrid CPU, a name such as cycles gives
 * one struct event, called a part, for each kind of core; see store/event_name.h. The struct owns
 * its strings and its CPU set.
 */
struct event {
	char *name;
	char *encoding; /* as text for the user */
	char *unit;	/* or NULL, if the attr implies it */
	double scale;	/* or 0; a count times this is in `unit` */

	struct perf_event_attr
		attr;		   /* what to count and in which modes, but not how to sample it */
	uint64_t config3, config4; /* older kernel headers lack these in the attr */
	int64_t unit_mask;
	uint64_t period, frequency; /* 0 unless set for this event */

	char *pmu;	      /* or NULL, if it is not bound to a PMU */
	struct cpu_set *cpus; /* or NULL, if it counts on all CPUs */
	bool package_wide;    /* its PMU is outside the cores, and cannot follow a task */

	/* Events with the same number are scheduled together, led by the first. 0 is no group. */
	uint32_t group;
	bool weak_group;    /* the group may be split up if it does not fit on the PMU */
	bool reads_group;   /* has :S, so the rest of its group is only counted */
	bool counted;	    /* takes no samples; read at another event's samples */
	bool modes_chosen;  /* the user chose user mode, kernel mode or both */
	bool precise_max;   /* as precise as the CPU allows */
	bool optional;	    /* ovprof chose it, so it is left out if the machine lacks it */
	bool is_exits;	    /* EXITS_EVENT, which takes two tracepoints; `attr` selects neither */
	bool is_wall_clock; /* WALL_CLOCK_EVENT; `attr` is its timer */
};

typedef VEC(struct event) event_list;

struct event event_copy(const struct event *event);
void event_deinit(struct event *event);
void event_list_deinit(event_list *events);
#define _cleanup_events_ _cleanup_(event_list_deinit)

/*
 * Appends @event and takes ownership of it. Fills in `encoding` if that is NULL. If the name is
 * already used, other than by a part on a different PMU, @event gets a suffix.
 */
void events_add(event_list *events, struct event event);
void events_remove(event_list *events, size_t position);
/*
 * Gives parts that were named separately, such as cpu_atom/cycles/ and cpu_core/cycles/, one name,
 * so that they are reported as one event.
 */
void events_join_parts(event_list *events);

static inline bool event_runs_on(const struct event *event, int cpu)
{
	return !event->cpus || cpu_set_has(event->cpus, cpu);
}

bool event_is_clock(const struct perf_event_attr *attr);
/* Whether the event is anything but a software event, a tracepoint or a breakpoint. */
bool event_is_hardware(const struct perf_event_attr *attr);
/* Whether it is a tracepoint, a kprobe or a uprobe. */
bool event_is_probe(const struct event *event);
/* Rebuilds `encoding`. Call this after changing the event's attr. */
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

/*
 * Appends the events and {groups} of a comma-separated list. A name may expand to several events.
 */
struct error *events_parse(const struct event_catalog *catalog, const char *text, event_list *ret);

/*
 * Sets *@ret to the value of an x86 event select register that samples @event. Returns false if the
 * value is unknown.
 */
bool event_select_value(const struct event_catalog *catalog, const struct event *event,
			uint64_t *ret);

struct event_name {
	const char *name;
	const char *group;	 /* the heading to list it under */
	const char *description; /* or NULL */
	const char *masks;	 /* the unit masks that may follow the name, or NULL */
};

typedef void event_name_fn(const struct event_name *name, void *data);
void event_catalog_list(const struct event_catalog *catalog, event_name_fn *fn, void *data);

#endif
