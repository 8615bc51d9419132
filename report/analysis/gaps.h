/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What makes a profile's samples less than the whole story: losses, and an untidy end. */
#ifndef OVPROF_REPORT_ANALYSIS_GAPS_H
#define OVPROF_REPORT_ANALYSIS_GAPS_H

#include "report/query/profile.h"

struct loss_totals {
	uint64_t dropped, throttled, map_losses;
	int64_t throttled_time;
};

struct loss_totals profile_losses(const struct profile *profile);
/* Of the runs that the filter selects: the share of samples dropped, or of time throttled. */
double profile_missing_percent(struct profile *profile);
/* Such as "12 lost (0.1%), throttled 3 times for 9 ms". The caller frees it. */
char *profile_describe_losses(const struct profile *profile);
/* For output that has no header: notes all that. */
void profile_note_gaps(const struct profile *profile);

#endif
