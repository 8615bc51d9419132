// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/events/event.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "base/buffer.h"
#include "store/event_name.h"

struct event event_copy(const struct event *event)
{
	struct event copy = *event;

	copy.name = xstrdup(event->name);
	copy.encoding = xstrdup(event->encoding);
	copy.unit = xstrdup(event->unit);
	copy.pmu = xstrdup(event->pmu);
	copy.cpus = event->cpus ? memcpy(new0(struct cpu_set), event->cpus, sizeof(*copy.cpus)) :
				  NULL;
	return copy;
}

void event_deinit(struct event *event)
{
	free(event->name);
	free(event->encoding);
	free(event->unit);
	free(event->pmu);
	free(event->cpus);
}

void event_list_deinit(event_list *events)
{
	vec_for_each(event, events)
		event_deinit(event);
	vec_deinit(events);
}

/* Reports distinguish events by name. */
static const struct event *find_namesake(const event_list *events, const struct event *event)
{
	vec_for_each(other, events) {
		if (streq(other->name, event->name) &&
		    (!other->pmu || !event->pmu || streq(other->pmu, event->pmu)))
			return other;
	}
	return NULL;
}

void events_add(event_list *events, struct event event)
{
	_cleanup_free_ char *plain = xstrdup(event.name);
	const struct event *namesake;

	if (!event.encoding)
		event_update_encoding(&event);
	for (unsigned int copies = 1; (namesake = find_namesake(events, &event)); copies++) {
		free(event.name);
		event.name = copies == 1 && event.unit_mask != namesake->unit_mask ?
				     xasprintf("%s:0x%02" PRIx64, plain, event.unit_mask) :
				     xasprintf("%s#%u", plain, copies + 1);
	}
	vec_push(events, event);
}

void events_remove(event_list *events, size_t position)
{
	event_deinit(&events->items[position]);
	vec_remove(events, position);
}

void events_join_parts(event_list *events)
{
	_cleanup_(arena_deinit) struct arena strings = {};
	struct event_info infos[MAX_EVENTS], *pointers[MAX_EVENTS] = {};
	size_t count = MIN(events->len, MAX_EVENTS);

	for (size_t i = 0; i < count; i++) {
		infos[i] = event_to_info(&events->items[i]);
		pointers[i] = &infos[i];
	}
	event_infos_join_parts(pointers, count, &strings);
	for (size_t i = 0; i < count; i++) {
		replace_string(&events->items[i].name, xstrdup(infos[i].name));
		replace_string(&events->items[i].pmu, xstrdup(infos[i].pmu));
	}
}

bool event_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

bool event_is_probe(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT ||
	       (event->pmu && (streq(event->pmu, "kprobe") || streq(event->pmu, "uprobe")));
}

void event_update_encoding(struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	static const char *const types[] = { "hardware", "software", "tracepoint",
					     "cache",	 "raw",	     "breakpoint" };
	buffer b = {};

	if (event->is_exits || event->is_wall_clock) {
		replace_string(&event->encoding,
			       xstrdup(event->is_exits ? EXITS_ENCODING : WALL_CLOCK_ENCODING));
		return;
	}
	if (attr->type < ARRAY_SIZE(types))
		buffer_printf(&b, "type=%s", types[attr->type]);
	else
		buffer_printf(&b, "type=%" PRIu32, attr->type);
	if (attr->type == PERF_TYPE_BREAKPOINT) {
		buffer_printf(&b, " address=%#" PRIx64 " length=%" PRIu64 " access=%s%s%s",
			      (uint64_t)attr->bp_addr, (uint64_t)attr->bp_len,
			      attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			      attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			      attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	} else {
		buffer_printf(&b, " config=0x%04" PRIx64, (uint64_t)attr->config);
		if (attr->config1)
			buffer_printf(&b, " config1=%#" PRIx64, (uint64_t)attr->config1);
		if (attr->config2)
			buffer_printf(&b, " config2=%#" PRIx64, (uint64_t)attr->config2);
		if (event->config3)
			buffer_printf(&b, " config3=%#" PRIx64, event->config3);
		if (event->config4)
			buffer_printf(&b, " config4=%#" PRIx64, event->config4);
	}
	buffer_printf(&b, " modes=%s",
		      attr->exclude_kernel ? attr->exclude_user ? "hypervisor" : "user" :
		      attr->exclude_user   ? "kernel" :
					     "user,kernel");
	if (attr->precise_ip)
		buffer_printf(&b, " precise=%d", (int)attr->precise_ip);
	if (attr->exclude_guest != attr->exclude_host)
		buffer_printf(&b, " only=%s", attr->exclude_guest ? "host" : "guest");
	replace_string(&event->encoding, buffer_take(&b));
}

struct event_info event_to_info(const struct event *event)
{
	return (struct event_info){
		.name = event->name,
		.encoding = event->encoding,
		.unit = event->unit			     ?:
				event_is_clock(&event->attr) ? "ns" :
							       "events",
		.period = event->period,
		.frequency = event->frequency,
		.unit_mask = event->unit_mask,
		.pmu = event->pmu,
		.scale = event->scale,
	};
}
