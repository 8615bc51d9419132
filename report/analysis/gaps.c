// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/gaps.h"

#include "base/text/format.h"

struct loss_totals profile_losses(const struct profile *profile)
{
	struct loss_totals totals = {};

	vec_for_each(entry, &profile->recording->losses) {
		const struct loss *loss = &entry->loss;
		if (loss->kind == LOSS_DROPPED)
			totals.dropped += loss->count;
		else if (loss->kind == LOSS_MAPS)
			totals.map_losses += loss->count;
		else
			totals.throttled += loss->count;
		totals.throttled_time = MIN(totals.throttled_time + loss->duration, INT64_MAX / 2);
	}
	return totals;
}

double profile_missing_percent(struct profile *profile)
{
	const struct recording *r = profile->recording;
	uint64_t samples = 0, dropped = 0, time = 0, throttled = 0;

	vec_for_each(run, &r->runs) {
		if (!profile_selects_run(profile, &run->info))
			continue;
		samples += run->samples;
		time += MAX(run->info.end_time - run->info.start_time, 0);
	}
	vec_for_each(entry, &r->losses) {
		if (!profile_selects_run(profile, &r->runs.items[entry->run].info))
			continue;
		dropped += entry->loss.kind == LOSS_DROPPED ? entry->loss.count : 0;
		throttled += entry->loss.duration;
	}
	return MAX(percent_of(dropped, dropped + samples), percent_of(throttled, time));
}

char *profile_describe_losses(const struct profile *profile)
{
	struct loss_totals losses = profile_losses(profile);
	buffer text = {};

	buffer_printf(&text, "%s lost", format_count(losses.dropped).text);
	if (losses.dropped)
		buffer_printf(&text, " (%.2f%%)",
			      percent_of(losses.dropped,
					 losses.dropped + profile->recording->samples));
	if (losses.throttled)
		buffer_printf(&text, ", throttled %s times for %s",
			      format_count(losses.throttled).text,
			      format_duration(losses.throttled_time).text);
	if (losses.map_losses)
		buffer_printf(&text, ", map records lost %s times",
			      format_count(losses.map_losses).text);
	return buffer_take(&text);
}

void profile_note_gaps(const struct profile *profile)
{
	struct loss_totals losses = profile_losses(profile);
	_cleanup_free_ char *text = profile_describe_losses(profile);

	if (losses.dropped || losses.throttled || losses.map_losses)
		note(profile->notes, "%s: %s", profile->recording->path, text);
	if (profile_state(profile))
		note(profile->notes, "%s is %s", profile->recording->path, profile_state(profile));
}
