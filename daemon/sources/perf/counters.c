// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/counters.h"

#include <sys/ioctl.h>

#include "daemon/events/groups.h"

#define LONGEST_TICK_MS 25

void perf_counters_deinit(perf_counters *counters)
{
	vec_for_each(counter, counters)
		close(counter->fd);
	vec_deinit(counters);
}

void perf_attr_for_scope(struct perf_event_attr *attr, const struct scope *scope, bool starts_late)
{
	attr->disabled = 1;
	attr->inherit = scope->kind != SCOPE_SYSTEM && !scope->tids.len;
	attr->enable_on_exec = scope->kind == SCOPE_COMMAND && !starts_late;
}

static struct perf_counter *add_counter(perf_counters *counters, const struct event *event,
					const struct perf_event_attr *attr, struct perf_place place,
					int group_fd)
{
	bool in_cgroup = place.cgroup_fd >= 0;
	int fd = perf_open_event(event, attr, in_cgroup ? place.cgroup_fd : place.tid, place.cpu,
				 group_fd, in_cgroup ? PERF_FLAG_PID_CGROUP : 0);

	if (fd < 0)
		return NULL;
	return vec_push(counters, { .fd = fd,
				    .event = UNKNOWN,
				    .cpu = place.cpu,
				    .tid = place.tid,
				    .read_format = attr->read_format,
				    .started = attr->enable_on_exec,
				    .clock_fd = event_is_hardware(attr) ? place.clock_fd : -1 });
}

struct perf_counter *perf_counters_open(perf_counters *counters, const struct perf_event_attr *attr,
					int32_t tid, int cpu)
{
	return add_counter(counters, NULL, attr, (struct perf_place){ tid, cpu, -1, -1 }, -1);
}

/* Gives @place a clock that starts and is inherited like @attr, if it needs one and has none. */
static bool provide_clock(perf_counters *counters, const struct perf_event_attr *attr,
			  struct perf_place *place)
{
	struct perf_event_attr clock = perf_dummy_attr();

	if (place->tid < 0 || place->cpu < 0 || place->clock_fd >= 0 || !event_is_hardware(attr))
		return true;
	clock.read_format = PERF_COUNTER_FORMAT;
	clock.inherit = attr->inherit;
	clock.enable_on_exec = attr->enable_on_exec;
	if (!perf_counters_open(counters, &clock, place->tid, place->cpu))
		return false;
	place->clock_fd = vec_last(counters)->fd;
	return true;
}

struct error *perf_counters_open_events(perf_counters *counters, const event_list *events,
					const struct perf_event_attr *attrs, uint64_t chosen,
					struct perf_place place, const struct scope *scope)
{
	int fds[MAX_EVENTS];

	for (size_t i = 0; i < events->len; i++) {
		const struct event *event = &events->items[i];
		struct perf_event_attr attr = attrs[i];

		fds[i] = -1;
		if (!(chosen & BIT(i)) || !event_runs_on(event, place.cpu))
			continue;
		int group_fd = fds[event_leader_on(events, event, place.cpu) - events->items];

		if (!provide_clock(counters, &attr, &place))
			return perf_open_error(NULL, scope);
		/* A member counts while its leader does, so the whole group starts at once. */
		attr.disabled = group_fd < 0;
		struct perf_counter *counter = add_counter(counters, event, &attr, place, group_fd);

		if (!counter)
			return perf_open_error(event, scope);
		counter->event = (int32_t)i;
		fds[i] = counter->fd;
	}
	return NULL;
}

struct error *perf_counter_redirect(const struct perf_counter *counter,
				    const struct perf_ring *ring, struct perf_decoder *decoder,
				    uint32_t layout)
{
	uint64_t id;

	if (ioctl(counter->fd, PERF_EVENT_IOC_ID, &id) < 0 ||
	    (ring && ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0))
		return error_errno("cannot connect an event to the ring of CPU %d", counter->cpu);
	perf_decoder_add_id(decoder, layout, id);
	return NULL;
}

static struct perf_reading read_event(int fd, uint64_t format)
{
	uint64_t words[3 + 3 * MAX_EVENTS] = {}, id = 0;
	size_t each = format & PERF_FORMAT_LOST ? 3 : 2;

	if (read(fd, words, sizeof(words)) <= 0)
		return (struct perf_reading){};
	if (!(format & PERF_FORMAT_GROUP))
		return (struct perf_reading){ words[0], words[1], words[2],
					      each == 3 ? words[4] : 0 };
	/* A group gives its size and its times, and then a value and an id for each member. */
	const uint64_t *member = &words[3];

	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	for (uint64_t left = MIN(words[0], MAX_EVENTS); left > 1 && member[1] != id; left--)
		member += each;
	return (struct perf_reading){ member[0], words[1], words[2], each == 3 ? member[2] : 0 };
}

static uint64_t read_clock(const struct perf_counter *counter)
{
	return counter->clock_fd < 0 ? 0 :
				       read_event(counter->clock_fd, PERF_COUNTER_FORMAT).running;
}

/*
 * The clock is read after the start, and later before the counter, so a delay never looks like a
 * loss.
 */
void perf_counters_start(perf_counters *counters, size_t first)
{
	for (size_t i = first; i < counters->len; i++) {
		struct perf_counter *counter = &counters->items[i];

		if (counter->started)
			continue;
		counter->started = true;
		ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
		counter->clock_base = read_clock(counter);
	}
}

struct perf_reading perf_counter_read(struct perf_counter *counter)
{
	uint64_t on_cpu = counter->started && counter->clock_fd >= 0 ?
				  read_clock(counter) - counter->clock_base :
				  0;
	struct perf_reading reading = read_event(counter->fd, counter->read_format);

	if (counter->tid >= 0 && counter->cpu >= 0) {
		counter->missed = MAX(counter->missed, on_cpu - MIN(on_cpu, reading.running));
		reading.enabled = reading.running + counter->missed;
	}
	return reading;
}

/*
 * A dead event's clock stands still. Where that clock is unstable, it may move only with the tick.
 */
bool perf_counter_is_alive(struct perf_counter *counter)
{
	uint64_t before = perf_counter_read(counter).enabled;

	for (int waited = 0; waited < LONGEST_TICK_MS; waited++) {
		if (perf_counter_read(counter).enabled != before)
			return true;
		usleep(1000);
	}
	return false;
}

void perf_counters_stop(perf_counters *counters, int cpu)
{
	/* Stopping a leader stops its members, so all are compared with their clocks first. */
	vec_for_each(counter, counters) {
		if ((cpu < 0 || counter->cpu == cpu) && counter->clock_fd >= 0) {
			perf_counter_read(counter);
			counter->clock_fd = -1;
		}
	}
	vec_for_each(counter, counters) {
		if (cpu < 0 || counter->cpu == cpu)
			ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
	}
}
