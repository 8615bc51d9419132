// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/events/groups.h"

#include "daemon/events/pmu.h"

/* From Ice Lake on these are not counters but fractions of slots, read from one register. */
#define TOPDOWN_SLOTS 0x0400
#define TOPDOWN_FIRST_METRIC 0x8000
#define TOPDOWN_LAST_METRIC 0x8700

const struct event *event_leader_on(const event_list *events, const struct event *event, int cpu)
{
	vec_for_each(other, events) {
		if (event->group && other->group == event->group && event_runs_on(other, cpu))
			return other;
	}
	return event;
}

bool event_group_has_counted(const event_list *events, const struct event *event)
{
	vec_for_each(other, events) {
		if (event->group && other->group == event->group && other->counted)
			return true;
	}
	return false;
}

static uint32_t unused_group(const event_list *events)
{
	uint32_t last = 0;

	vec_for_each(event, events)
		last = MAX(last, event->group);
	return last + 1;
}

static bool is_on_pmu_with_slots(const struct event_catalog *catalog, const struct event *event)
{
	return event->attr.type == PERF_TYPE_RAW &&
	       pmu_has_event(catalog, event->pmu ?: "cpu", "slots");
}

static bool is_slots(const struct event_catalog *catalog, const struct event *event)
{
	return event->attr.config == TOPDOWN_SLOTS && is_on_pmu_with_slots(catalog, event);
}

static bool is_topdown_metric(const struct event_catalog *catalog, const struct event *event)
{
	uint64_t config = event->attr.config;

	return config >= TOPDOWN_FIRST_METRIC && config <= TOPDOWN_LAST_METRIC &&
	       !(config & 0xff) && is_on_pmu_with_slots(catalog, event);
}

/* Moves all the parts of @event into @group, or all of its own group if it has one. */
static void join_group(event_list *events, const struct event *event, uint32_t group)
{
	uint32_t former = event->group;

	vec_for_each(other, events) {
		if (former ? other->group == former : streq(other->name, event->name))
			other->group = group;
	}
}

/*
 * Makes slots the first of @metric's group. Metrics that were given on their own share one group.
 */
static struct error *lead_with_slots(const struct event_catalog *catalog, event_list *events,
				     size_t metric)
{
	size_t slots = 0, first = 0;

	for (; slots < events->len; slots++) {
		const struct event *event = &events->items[slots];
		uint32_t group = events->items[metric].group;

		if (is_slots(catalog, event) && (!group || !event->group || event->group == group))
			break;
	}
	if (slots == events->len)
		TRY(events_parse(catalog, "slots", events));
	struct event *member = &events->items[metric], leader = events->items[slots];

	/* The metrics are fractions of what the leader counts, so it must count the same modes. */
	leader.attr.exclude_user = member->attr.exclude_user;
	leader.attr.exclude_kernel = member->attr.exclude_kernel;
	leader.attr.exclude_hv = member->attr.exclude_hv;
	event_update_encoding(&leader);
	leader.group = member->group = member->group ?: leader.group ?: unused_group(events);
	leader.counted = member->counted = true;
	vec_remove(events, slots);
	while (events->items[first].group != leader.group)
		first++;
	vec_insert(events, first, leader);
	return NULL;
}

struct error *events_group_for_counting(const struct event_catalog *catalog, event_list *events)
{
	for (size_t i = 0; i < events->len; i++) {
		if (is_topdown_metric(catalog, &events->items[i]))
			TRY(lead_with_slots(catalog, events, i));
	}
	/* The kernel takes these from the leader, and refuses them on a member. */
	vec_for_each(event, events) {
		int cpu = event->cpus ? cpu_set_next(event->cpus, 0) : 0;

		if (event_leader_on(events, event, cpu) != event)
			event->attr.pinned = event->attr.exclusive = 0;
	}
	return NULL;
}

/* With @group 0, of all the events. */
static const struct event *first_sampled(const event_list *events, uint32_t group)
{
	vec_for_each(event, events) {
		if (!event->counted && (!group || event->group == group))
			return event;
	}
	return NULL;
}

/* :S on a group or on one of its events. An event with a rate of its own still samples. */
static void apply_leader_sampling(const struct event_catalog *catalog, event_list *events,
				  uint32_t group)
{
	const char *sampler = NULL;

	vec_for_each(event, events) {
		if (event->group != group || event->counted)
			continue;
		/* As in perf, a leading slots leaves the sampling to the second event. */
		if (!sampler && (!is_slots(catalog, event) || event == vec_last(events) ||
				 event[1].group != group))
			sampler = event->name;
		event->counted = !(sampler && streq(event->name, sampler)) && !event->period &&
				 !event->frequency;
	}
}

/* On a hybrid CPU, only a P-core's part of a topdown event is a metric. */
static void count_all_parts(event_list *events)
{
	vec_for_each(event, events) {
		vec_for_each(part, events)
			event->counted |= part->counted && streq(part->name, event->name);
	}
}

static bool has_topdown_metric(const struct event_catalog *catalog, const event_list *events)
{
	vec_for_each(event, events) {
		if (is_topdown_metric(catalog, event))
			return true;
	}
	return false;
}

static struct error *add_sampler(const struct event_catalog *catalog, event_list *events,
				 struct notes *notes)
{
	if (!has_topdown_metric(catalog, events))
		return error_usage("an event with the term 'count' needs another to sample with");
	note(notes, "topdown events cannot interrupt, so they are read at each sample of cycles");
	return events_parse(catalog, "cycles", events);
}

/* Puts each counted event in the first sampled event's group, unless its own group has one. */
static void attach_counted(event_list *events)
{
	const struct event *sampler = first_sampled(events, 0);

	vec_for_each(event, events) {
		if (!event->counted || (event->group && first_sampled(events, event->group)))
			continue;
		if (!sampler->group)
			join_group(events, sampler, unused_group(events));
		join_group(events, event, sampler->group);
	}
}

struct error *events_group_for_sampling(const struct event_catalog *catalog, event_list *events,
					struct notes *notes)
{
	events_join_parts(events);
	TRY(events_group_for_counting(catalog, events));
	count_all_parts(events);
	vec_for_each(event, events) {
		if (event->reads_group && event->group)
			apply_leader_sampling(catalog, events, event->group);
	}
	if (!first_sampled(events, 0))
		TRY(add_sampler(catalog, events, notes));
	attach_counted(events);
	/* Joining groups may have put another event before slots. */
	return events_group_for_counting(catalog, events);
}
