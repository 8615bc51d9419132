// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/write/coverage.h"

#include "store/scan.h"

/* For an event whose period is not a time. Over a longer gap, the work has probably paused. */
#define LONGEST_INTERVAL (10 * NS_PER_MS)

struct builder {
	struct scan scan;
	const struct recording *guest;
	struct coverage *coverage;
};

static bool is_of_whole_system(const struct recording *r, uint32_t event)
{
	return streq(r->runs.items[r->events.items[event].run].info.target ?: "", WHOLE_SYSTEM);
}

static void begin_segment(struct scan *scan _unused_)
{
}

static void add_samples(struct scan *scan, const struct segment *segment,
			const struct samples *samples)
{
	struct builder *b = container_of(scan, struct builder, scan);

	vec_for_each(sample, &samples->list) {
		const struct context *context =
			&segment->dictionary.contexts.items[sample->context];
		bool is_whole = is_of_whole_system(b->guest, sample->event);
		int32_t vcpu = context->vcpu == UNKNOWN ? sample->cpu : context->vcpu;
		struct coverage_track *track =
			hash_get(&b->coverage->tracks,
				 { sample->event, is_whole ? UNKNOWN : vcpu });
		struct covered_time *all = track->times.items;

		track->modes |= context->mode == MODE_UNKNOWN ? UINT32_MAX : BIT(context->mode);
		if (is_whole && all)
			*all = (struct covered_time){ MIN(all->from, sample->time),
						      MAX(all->to, sample->time) };
		else
			vec_push(&track->times, { sample->time, sample->time });
	}
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The time from one sample to the next while the recorded work runs. The track is sorted. */
static int64_t sampling_interval(const struct event_info *event, const struct coverage_track *track)
{
	_cleanup_vec_ VEC(int64_t) gaps = {};

	if (event->period && streq(event->unit, "ns"))
		return (int64_t)MIN(event->period, (uint64_t)NS_PER_S);
	if (event->frequency)
		return (int64_t)(NS_PER_S / event->frequency);
	for (size_t i = 1; i < track->times.len; i++)
		vec_push(&gaps, track->times.items[i].to - track->times.items[i - 1].to);
	vec_sort(&gaps, compare_times);
	return gaps.len ? MIN(gaps.items[gaps.len / 2], LONGEST_INTERVAL) : 0;
}

/*
 * Gives each sample the interval before it. Samples are never evenly spaced, so small holes close.
 */
static void widen(struct coverage_track *track, int64_t interval)
{
	struct covered_time *times = track->times.items;
	size_t kept = 0;

	for (size_t i = 0; i < track->times.len; i++) {
		int64_t time = times[i].to;

		if (kept && time - times[kept - 1].to <= interval + interval / 2)
			times[kept - 1].to = time;
		else
			times[kept++] = (struct covered_time){ time - MAX(interval - 1, 0), time };
	}
	track->times.len = kept;
}

struct error *coverage_build(struct recording *guest, struct coverage *ret)
{
	struct builder b = { { INT64_MIN, INT64_MAX, .begin_segment = begin_segment,
			       .chunk = add_samples },
			     guest,
			     ret };

	TRY(recording_scan(guest, &b.scan));
	vec_for_each(track, &ret->tracks) {
		const struct event_info *event = &guest->events.items[track->key.event].info;

		track->event_name = event->name;
		if (is_of_whole_system(guest, track->key.event))
			continue;
		vec_sort(&track->times, compare_times);
		widen(track, sampling_interval(event, track));
	}
	return NULL;
}

void coverage_deinit(struct coverage *coverage)
{
	vec_for_each(track, &coverage->tracks)
		vec_deinit(&track->times);
	hash_deinit(&coverage->tracks);
}

static int compare_with_covered(const void *time, const void *covered)
{
	const struct covered_time *c = covered;

	return *(const int64_t *)time < c->from ? -1 : *(const int64_t *)time > c->to;
}

bool coverage_includes(const struct coverage *coverage, const char *event_name, int32_t vcpu,
		       enum mode mode, int64_t time)
{
	vec_for_each(track, &coverage->tracks) {
		if ((track->key.vcpu == vcpu || track->key.vcpu == UNKNOWN || vcpu == UNKNOWN) &&
		    (mode == MODE_UNKNOWN || (track->modes & BIT(mode))) &&
		    streq(track->event_name, event_name) &&
		    bsearch(&time, track->times.items, track->times.len,
			    sizeof(struct covered_time), compare_with_covered))
			return true;
	}
	return false;
}
