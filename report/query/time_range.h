/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The value of time:, such as 10s..20s, -5m.., 14:00..14:05 or two ISO 8601 times. */
#ifndef OVPROF_REPORT_QUERY_TIME_RANGE_H
#define OVPROF_REPORT_QUERY_TIME_RANGE_H

#include "base/error.h"

/* Half-open, in Unix nanoseconds. */
struct time_range {
	int64_t from, to;
};

/* Offsets and times of day are resolved against @recorded. */
struct error *time_range_parse(const char *text, struct time_range recorded,
			       struct time_range *ret);

#endif
