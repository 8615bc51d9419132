/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is missing from a profile: lost samples, throttled or frozen time, and a recording that did
 * not end cleanly.
 */
#ifndef OVPROF_REPORT_ANALYSIS_GAPS_H
#define OVPROF_REPORT_ANALYSIS_GAPS_H

#include "report/query/profile.h"

struct loss_totals {
	uint64_t dropped, throttled, map_losses, frozen;
	int64_t throttled_time;
	int64_t frozen_time;	/* summed over the cores; 0 if it was not measured */
	int64_t unsampled_time; /* between runs */
};

/* Of the runs that the filter selects. */
struct loss_totals profile_losses(struct profile *profile);
/* The percentage of samples lost, or of time throttled, in the runs that the filter selects. */
double profile_missing_percent(struct profile *profile);
/* The percentage of time that the counters were frozen, or NAN if that time was not measured. */
double profile_frozen_percent(struct profile *profile);
/* Whether the total of the event @name may be too low, because its counter was frozen at times. */
bool profile_count_was_frozen(struct profile *profile, const char *name);
/* Such as "12 lost (0.1%), throttled 3 times for 9 ms". The caller frees it. */
char *profile_describe_losses(struct profile *profile);
/* Adds notes about losses and an unclean end, for output formats that have no header. */
void profile_note_gaps(struct profile *profile);

#endif
