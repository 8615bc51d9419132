// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/gaps.h"

#include <math.h>

#include "base/text/format.h"

static bool selects(struct profile *profile, uint32_t run)
{
	return profile_selects_run(profile, &profile->recording->runs.items[run].info);
}

static int64_t unsampled_time(struct profile *profile)
{
	struct time_range window = profile_window(profile);
	int64_t sum = 0;

	vec_for_each(gap, &profile->recording->gaps) {
		int64_t length = MIN(gap->to, window.to) - MAX(gap->from, window.from);

		if (length > 0 && selects(profile, gap->run_before) &&
		    selects(profile, gap->run_after))
			sum = MIN(sum + length, INT64_MAX / 2);
	}
	return sum;
}

static uint64_t selected_samples(struct profile *profile)
{
	uint64_t samples = 0;

	vec_for_each(run, &profile->recording->runs)
		samples += profile_selects_run(profile, &run->info) ? run->samples : 0;
	return samples;
}

struct loss_totals profile_losses(struct profile *profile)
{
	struct loss_totals totals = { .unsampled_time = unsampled_time(profile) };

	vec_for_each(entry, &profile->recording->losses) {
		const struct loss *loss = &entry->loss;
		int64_t *time = loss->kind == LOSS_FROZEN ? &totals.frozen_time :
							    &totals.throttled_time;

		if (!selects(profile, entry->run))
			continue;
		if (loss->kind == LOSS_DROPPED)
			totals.dropped += loss->count;
		else if (loss->kind == LOSS_MAPS)
			totals.map_losses += loss->count;
		else if (loss->kind == LOSS_FROZEN)
			totals.frozen += loss->count;
		else
			totals.throttled += loss->count;
		*time = MIN(*time + loss->duration, INT64_MAX / 2);
	}
	return totals;
}

static uint64_t selected_time(struct profile *profile)
{
	uint64_t time = 0;

	vec_for_each(run, &profile->recording->runs) {
		if (profile_selects_run(profile, &run->info))
			time += run_length(&run->info);
	}
	return time;
}

double profile_missing_percent(struct profile *profile)
{
	struct loss_totals losses = profile_losses(profile);

	return MAX(percent_of(losses.dropped, losses.dropped + selected_samples(profile)),
		   percent_of(losses.throttled_time, selected_time(profile)));
}

/* The sum over the cores whose counters froze. A host's run in the same file is no part of it. */
static double frozen_cores_time(struct profile *profile)
{
	const struct recording *r = profile->recording;
	HASH_TABLE(struct {
		struct {
			uint32_t run, cpu;
		} key;
	}) cores = {};
	double time = 0;

	vec_for_each(entry, &r->losses) {
		if (entry->loss.kind == LOSS_FROZEN && selects(profile, entry->run))
			hash_get(&cores, { entry->run, entry->loss.cpu });
	}
	vec_for_each(core, &cores)
		time += (double)run_length(&r->runs.items[core->key.run].info);
	hash_deinit(&cores);
	return time;
}

double profile_frozen_percent(struct profile *profile)
{
	struct loss_totals losses = profile_losses(profile);

	if (!losses.frozen_time)
		return losses.frozen ? NAN : 0;
	return fmin(100 * (double)losses.frozen_time / frozen_cores_time(profile), 100);
}

bool profile_count_was_frozen(struct profile *profile, const char *name)
{
	const struct recording *r = profile->recording;
	_cleanup_free_ bool *froze = xcalloc(r->runs.len, sizeof(*froze));

	vec_for_each(entry, &r->losses)
		froze[entry->run] |= entry->loss.kind == LOSS_FROZEN;
	vec_for_each(event, &r->events) {
		if (froze[event->run] && streq(event->info.name, name) &&
		    selects(profile, event->run))
			return true;
	}
	return false;
}

static bool has_multiplexed_samples(struct profile *profile)
{
	const struct recording *r = profile->recording;

	vec_for_each(event, &r->events) {
		if (event->weight_factor > 1 && r->runs.items[event->run].samples &&
		    selects(profile, event->run))
			return true;
	}
	return false;
}

static bool has_wall_clock(struct profile *profile)
{
	vec_for_each(event, &profile->recording->events) {
		if (event_is_wall_clock(&event->info) && selects(profile, event->run))
			return true;
	}
	return false;
}

char *profile_describe_losses(struct profile *profile)
{
	struct loss_totals losses = profile_losses(profile);
	buffer text = {};

	buffer_printf(&text, "%s lost", format_count(losses.dropped).text);
	/* Most are switch records, whose number cannot be compared with that of the samples. */
	if (losses.dropped && has_wall_clock(profile))
		buffer_puts(&text, " (records, whose time has an unknown state)");
	else if (losses.dropped)
		buffer_printf(&text, " (%.2f%%)",
			      percent_of(losses.dropped,
					 losses.dropped + selected_samples(profile)));
	if (losses.throttled)
		buffer_printf(&text, ", throttled %s for %s",
			      format_count_of(losses.throttled, "time").text,
			      format_duration(losses.throttled_time).text);
	if (losses.frozen)
		buffer_printf(&text, ", counters frozen %s for %s",
			      format_count_of(losses.frozen, "time").text,
			      losses.frozen_time ? format_latency(losses.frozen_time).text :
						   "an unknown time");
	if (losses.map_losses)
		buffer_printf(&text, ", map records lost %s",
			      format_count_of(losses.map_losses, "time").text);
	if (losses.unsampled_time)
		buffer_printf(&text, ", not sampled for %s between runs",
			      format_duration(losses.unsampled_time).text);
	if (has_multiplexed_samples(profile))
		buffer_puts(&text, ", weights scaled up for multiplexing");
	return buffer_take(&text);
}

void profile_note_gaps(struct profile *profile)
{
	struct loss_totals losses = profile_losses(profile);
	_cleanup_free_ char *text = profile_describe_losses(profile);

	if (losses.dropped || losses.throttled || losses.frozen || losses.map_losses ||
	    losses.unsampled_time || has_multiplexed_samples(profile))
		note(profile->notes, "%s: %s", profile->recording->path, text);
	if (profile_state(profile))
		note(profile->notes, "%s is %s", profile->recording->path, profile_state(profile));
}
