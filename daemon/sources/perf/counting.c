// SPDX-License-Identifier: GPL-2.0-or-later
/* Plain counting on perf_event. */
#include <errno.h>

#include "base/os/process.h"
#include "daemon/events/groups.h"
#include "daemon/events/pmu.h"
#include "daemon/sources/counter_set.h"
#include "daemon/sources/perf/counters.h"
#include "daemon/sources/perf/fallback.h"

#define SOFTWARE_EVENTS "context-switches,cpu-migrations,page-faults"
#define HARDWARE_EVENTS "cycles,instructions,branches,branch-misses"
#define CACHE_EVENTS "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses"

struct perf_counting {
	struct counter_set set;
	const struct count_options *options;
	const struct scope *scope;
	struct event_catalog catalog;
	struct perf_event_attr attrs[MAX_EVENTS];
	/* The events, as masks, by how they are opened. */
	uint64_t package_wide, by_cpu, on_any_cpu;
	perf_counters counters;
	VEC(struct perf_reading) last; /* by counter */
};

static struct perf_counting *perf_of(struct counter_set *set)
{
	return container_of(set, struct perf_counting, set);
}

static struct error *add_optional(struct perf_counting *c, const char *names)
{
	size_t first = c->set.events.len;

	TRY(events_parse(&c->catalog, names, &c->set.events));
	for (size_t i = first; i < c->set.events.len; i++)
		c->set.events.items[i].optional = true;
	return NULL;
}

static struct error *add_default_events(struct perf_counting *c, struct notes *notes)
{
	TRY(events_parse(&c->catalog, c->scope->kind == SCOPE_SYSTEM ? "cpu-clock" : "task-clock",
			 &c->set.events));
	TRY(events_parse(&c->catalog, SOFTWARE_EVENTS, &c->set.events));
	if (perf_has_pmu())
		return add_optional(c, HARDWARE_EVENTS);
	note(notes, "no hardware counters here, so counting software events only");
	return NULL;
}

/* The first four add up to all slots. The others divide those, on the CPUs that have them. */
static struct error *add_topdown_events(struct perf_counting *c)
{
	static const char *const names[] = { "topdown-retiring",  "topdown-bad-spec",
					     "topdown-fe-bound",  "topdown-be-bound",
					     "topdown-heavy-ops", "topdown-br-mispredict",
					     "topdown-fetch-lat", "topdown-mem-bound" };
	size_t before = c->set.events.len;

	array_for_each(name, names) {
		_cleanup_strings_ string_list pmus = {};

		pmu_list_having(&c->catalog, *name, &pmus);
		if (pmus.len)
			TRY(events_parse(&c->catalog, *name, &c->set.events));
	}
	if (c->set.events.len > before)
		return NULL;
	return error_remedy(
		error_new("--topdown: this CPU has no topdown events"),
		"Intel's have them from Ice Lake on. On others, try -e stalled-cycles-frontend,stalled-cycles-backend,cycles.");
}

static struct error *choose_events(struct perf_counting *c, struct notes *notes)
{
	const struct count_options *options = c->options;
	event_list *events = &c->set.events;

	TRY(event_catalog_init(&c->catalog, NULL));
	vec_for_each(list, &options->events)
		TRY(events_parse(&c->catalog, *list, events));
	vec_for_each(event, events) {
		if (event->is_exits)
			return error_remedy(
				error_usage(EXITS_EVENT " can be recorded, but not counted"),
				"Use 'ovprof record', or count the tracepoint kvm:kvm_exit.");
		if (event->is_wall_clock)
			return error_remedy(
				error_usage(WALL_CLOCK_EVENT " can be recorded, but not counted"),
				"Use 'ovprof record', or count task-clock and context-switches.");
	}
	TRY(perf_check_access());
	if (options->topdown)
		TRY(add_topdown_events(c));
	if (!events->len)
		TRY(add_default_events(c, notes));
	if (options->detailed)
		TRY(add_optional(c, CACHE_EVENTS));
	TRY(events_group_for_counting(&c->catalog, events));
	vec_for_each(event, events) {
		event->period = event->frequency = event->attr.precise_ip = 0;
		event->counted = false;
		if (event->package_wide && (c->scope->kind != SCOPE_SYSTEM ||
					    c->scope->cgroup_fd >= 0 || !c->scope->all_cpus))
			note(notes, "%s counts for whole packages, whatever runs there",
			     event->name);
	}
	perf_fit_modes(events, notes);
	return perf_fit_events(&c->catalog, events, c->scope, notes);
}

/* One counter can follow a task over all CPUs, unless it or its group is for some of them only. */
static bool needs_each_cpu(const struct perf_counting *c, const struct event *event)
{
	vec_for_each(member, &c->set.events) {
		if (member->cpus &&
		    (member == event || (event->group && member->group == event->group)))
			return true;
	}
	return c->scope->kind == SCOPE_SYSTEM || c->options->per_cpu || !c->scope->all_cpus;
}

static void prepare_attrs(struct perf_counting *c)
{
	for (size_t i = 0; i < c->set.events.len; i++) {
		const struct event *event = &c->set.events.items[i];
		struct perf_event_attr *attr = &c->attrs[i];

		*attr = event->attr;
		attr->read_format = PERF_COUNTER_FORMAT;
		if (event->package_wide) {
			c->package_wide |= BIT(i);
			continue;
		}
		perf_attr_for_scope(attr, c->scope, c->options->scope.delay > 0);

		*(needs_each_cpu(c, event) ? &c->by_cpu : &c->on_any_cpu) |= BIT(i);
	}
}

static struct error *open_at(struct perf_counting *c, uint64_t chosen, struct perf_place place)
{
	return perf_counters_open_events(&c->counters, &c->set.events, c->attrs, chosen, place,
					 c->scope);
}

static struct error *open_on_thread(struct perf_counting *c, int32_t tid)
{
	TRY(open_at(c, c->on_any_cpu, (struct perf_place){ tid, -1, -1, -1 }));
	for_each_cpu(cpu, &c->scope->cpus)
		TRY(open_at(c, c->by_cpu,
			    (struct perf_place){ tid, cpu, c->scope->cgroup_fd, -1 }));
	return NULL;
}

static struct error *open_counters(struct perf_counting *c, struct notes *notes)
{
	const struct scope *scope = c->scope;
	_cleanup_vec_ pid_list tids = {};
	size_t refused = 0;

	raise_file_limit();
	prepare_attrs(c);
	if (scope->kind == SCOPE_SYSTEM)
		vec_push(&tids, -1);
	vec_for_each(pid, &scope->pids)
		procfs_list_threads(*pid, &tids);
	vec_for_each(tid, &tids) {
		_cleanup_error_ struct error *err =
			scope_includes_thread(scope, *tid) ? open_on_thread(c, *tid) : NULL;

		if (err && err->errnum != ESRCH && !(scope->by_user && err->errnum == EACCES))
			return take(err);
		refused += err && err->errnum == EACCES;
	}
	scope_note_refused(scope, refused, notes);
	for_each_cpu(cpu, &scope->online)
		TRY(open_at(c, c->package_wide, (struct perf_place){ -1, cpu, -1, -1 }));
	vec_extend_to(&c->last, c->counters.len);
	return NULL;
}

static struct error *read_counters(struct counter_set *set, count_list *cells)
{
	struct perf_counting *c = perf_of(set);

	for (size_t i = 0; i < c->counters.len; i++) {
		struct perf_counter *counter = &c->counters.items[i];
		if (counter->event == UNKNOWN)
			continue;
		struct perf_reading now = perf_counter_read(counter), *last = &c->last.items[i];
		struct count *cell =
			&cells->items[(c->options->per_cpu ? counter->cpu : 0) * set->events.len +
				      counter->event];

		cell->value += now.value - last->value;
		cell->enabled += now.enabled - last->enabled;
		cell->running += now.running - last->running;
		*last = now;
	}
	return NULL;
}

static struct error *enable_counters(struct counter_set *set, bool on)
{
	struct perf_counting *c = perf_of(set);

	if (on)
		perf_counters_start(&c->counters, 0);
	else
		perf_counters_stop(&c->counters, -1);
	return NULL;
}

static void close_counters(struct counter_set *set)
{
	struct perf_counting *c = perf_of(set);

	perf_counters_deinit(&c->counters);

	vec_deinit(&c->last);
	event_list_deinit(&set->events);
	free(c);
}

struct error *perf_counting_open(const struct count_options *options, const struct scope *scope,
				 struct notes *notes, struct counter_set **ret)
{
	struct perf_counting *c = new0(struct perf_counting);

	*c = (struct perf_counting){
		.set = { .description = scope->description,
			 .enable = enable_counters,
			 .read = read_counters,
			 .close = close_counters },
		.options = options,
		.scope = scope,
	};
	*ret = &c->set;
	TRY(choose_events(c, notes));
	return open_counters(c, notes);
}
