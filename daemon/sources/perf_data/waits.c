// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf_data/waits.h"

#include "base/limits.h"
#include "daemon/events/event.h"

#define TOTALS_EVENT "offcpu-time"
/* For a timer that counts cycles at a fixed period. */
#define ASSUMED_PERIOD NS_PER_MS

static bool is_cycles(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE &&
	       (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}

static bool is_switch(const struct perf_event_attr *attr, const char *name)
{
	return (attr->type == PERF_TYPE_SOFTWARE &&
		attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       starts_with(name, "sched:sched_switch");
}

/* Of cycles, each part on a hybrid CPU is a timer. */
static void consider_timer(struct perf_waits *waits, struct perf_layout *layout,
			   const struct perf_event_attr **first)
{
	const struct perf_event_attr *attr = &layout->attr;

	if (!attr->sample_period || !(event_is_clock(attr) || is_cycles(attr)) ||
	    attr->exclude_user ||
	    (*first && !(is_cycles(*first) && is_cycles(attr) && attr->config != (*first)->config)))
		return;
	*first = attr;
	layout->part = PART_TIMER;
	waits->settings.timer_is_user_only = attr->exclude_kernel;
	waits->settings.period = attr->freq	      ? NS_PER_S / attr->sample_freq :
				 event_is_clock(attr) ? attr->sample_period :
							ASSUMED_PERIOD;
	waits->settings.period = MIN(MAX(waits->settings.period, 1), (uint64_t)NS_PER_S);
}

struct perf_waits perf_waits_find(struct perf_header *header)
{
	struct perf_waits waits = { .settings.period = ASSUMED_PERIOD, .totals_event = UNKNOWN };
	const struct perf_event_attr *timer = NULL;

	for (size_t i = 0; i < header->labels.len; i++) {
		struct perf_layout *layout = &header->decoder.layouts.items[i];
		const char *name = header->labels.items[i].name ?: "";

		if (layout->attr.context_switch) {
			waits.kind = WAITS_FROM_SWITCHES;
			waits.settings.follows = layout->attr.inherit ? FOLLOWS_ALL : FOLLOWS_NONE;
		}
		if (layout->event == UNKNOWN)
			continue;
		waits.settings.event = layout->event + 1;
		consider_timer(&waits, layout, &timer);
		if (streq(name, TOTALS_EVENT)) {
			waits.totals_event = layout->event;
			waits.totals_are_raw = layout->attr.sample_type & PERF_SAMPLE_RAW;
		}
		if (!waits.settings.has_switch_samples && is_switch(&layout->attr, name)) {
			waits.settings.has_switch_samples = true;
			layout->part = PART_SWITCH;
		}
	}
	if (!waits.kind && waits.totals_event != UNKNOWN)
		waits.kind = WAITS_FROM_TOTALS;
	if (waits.settings.event == MAX_EVENTS)
		waits.kind = WAITS_NONE;
	return waits;
}

/* Newer versions of perf have a wait in a sample's raw data, and the other fields mean nothing. */
static bool unpack_wait(struct cursor raw, struct sample_record *sample)
{
	*sample = (struct sample_record){ .event = sample->event,
					  .cpu = UNKNOWN,
					  .mode = MODE_USER,
					  .pid = (int32_t)cursor_u32(&raw) };
	sample->tid = (int32_t)cursor_u32(&raw);
	sample->weight = cursor_u64(&raw);
	struct cursor chain = cursor_array(&raw, cursor_u64(&raw), sizeof(uint64_t));

	cursor_u64(&chain); /* the mark for user space */
	sample->user_chain = cursor_slice(&chain, cursor_left(&chain));
	chain = sample->user_chain;
	sample->address = cursor_u64(&chain);
	sample->cgroup = cursor_u64(&raw);
	return !raw.bad;
}

void perf_waits_emit(const struct perf_waits *waits, struct perf_decoder *decoder,
		     struct sample_record sample, int64_t time, struct sink *sink)
{
	bool is_wait = (int32_t)sample.event == waits->totals_event;

	if (is_wait && waits->totals_are_raw && !unpack_wait(decoder->raw, &sample)) {
		decoder->malformed++;
		return;
	}
	sample.state = is_wait ? STATE_SLEEPING : STATE_UNKNOWN;
	emit(sink, RECORD_SAMPLE, time, .sample = &sample);
	if (waits->kind != WAITS_FROM_TOTALS || (!is_wait && sample.part != PART_TIMER))
		return;
	sample.event = waits->settings.event;
	sample.state = is_wait ? STATE_SLEEPING : STATE_RUNNING;
	sample.weight = is_wait ? sample.weight : waits->settings.period;
	sample.readings = (struct readings){};
	emit(sink, RECORD_SAMPLE, time, .sample = &sample);
}
