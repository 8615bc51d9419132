/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Formats numbers, sizes and times for people to read. */
#ifndef OVPROF_BASE_TEXT_FORMAT_H
#define OVPROF_BASE_TEXT_FORMAT_H

#include "base/util.h"

/* A short string that is returned by value. Use it within the same expression: f(x).text. */
struct short_text {
	char text[48];
};

/* 1,234,567 */
struct short_text format_count(uint64_t count);
/* 1 sample, 1,234 samples. The plural of @noun adds an s. */
struct short_text format_count_of(uint64_t count, const char *noun);
/* Like format_count(), but a small number keeps its fraction: 0.1234, 12.34, 1,234 */
struct short_text format_amount(double amount);
/* 12.34% */
struct short_text format_percent(double percent);
/* 1.5 MiB */
struct short_text format_size(uint64_t bytes);
/* 250 ms, 2.50 s, 3 min 20 s */
struct short_text format_duration(int64_t ns);
/* Like format_duration(), but for times down to a nanosecond: 850 ns, 1.25 us, 250.00 ms */
struct short_text format_latency(uint64_t ns);
/* 2026-01-31 14:05:09, in local time. */
struct short_text format_time(int64_t wall_ns);

#endif
