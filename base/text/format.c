// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

/* These two fill the rows of large tables, where printf would take longer than the query. */
struct short_text format_count(uint64_t count)
{
	struct short_text result;
	char backward[32];
	size_t len = 0, at = 0;

	do {
		if (len % 4 == 3)
			backward[len++] = ',';
		backward[len++] = (char)('0' + count % 10);
	} while (count /= 10);
	while (len)
		result.text[at++] = backward[--len];
	result.text[at] = '\0';
	return result;
}

struct short_text format_count_of(uint64_t count, const char *noun)
{
	struct short_text s = format_count(count);
	size_t len = strlen(s.text);

	snprintf(s.text + len, sizeof(s.text) - len, " %s%s", noun, count == 1 ? "" : "s");
	return s;
}

struct short_text format_amount(double amount)
{
	struct short_text s;

	if (amount >= 0 && amount < 0x1p63 &&
	    (amount >= 1000 || amount == (double)(uint64_t)amount))
		return format_count((uint64_t)(amount + 0.5));
	snprintf(s.text, sizeof(s.text), "%.4g", amount);
	return s;
}

struct short_text format_percent(double percent)
{
	uint64_t hundredths = (uint64_t)(MIN(MAX(percent, 0), 1e15) * 100 + 0.5);
	struct short_text result = format_count(hundredths / 100);
	const char end[] = { '.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10),
			     '%', 0 };

	memcpy(result.text + strlen(result.text), end, sizeof(end));
	return result;
}

struct short_text format_size(uint64_t bytes)
{
	struct short_text result;

	if (bytes < MIB)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " KiB",
			 (bytes + KIB - 1) / KIB);
	else if (bytes < GIB)
		snprintf(result.text, sizeof(result.text), "%.1f MiB", (double)bytes / MIB);
	else
		snprintf(result.text, sizeof(result.text), "%.1f GiB", (double)bytes / GIB);
	return result;
}

struct short_text format_duration(int64_t ns)
{
	struct short_text result;
	long long s = ns / NS_PER_S;

	if (s < 1)
		snprintf(result.text, sizeof(result.text), "%.0f ms", (double)ns / NS_PER_MS);
	else if (s < 120)
		snprintf(result.text, sizeof(result.text), "%.2f s", (double)ns / NS_PER_S);
	else if (s < 7200)
		snprintf(result.text, sizeof(result.text), "%lld min %lld s", s / 60, s % 60);
	else
		snprintf(result.text, sizeof(result.text), "%lld h %lld min", s / 3600,
			 s / 60 % 60);
	return result;
}

struct short_text format_latency(uint64_t ns)
{
	struct short_text result;

	if (ns >= NS_PER_S)
		return format_duration((int64_t)MIN(ns, (uint64_t)INT64_MAX));
	if (ns >= NS_PER_MS)
		snprintf(result.text, sizeof(result.text), "%.2f ms", (double)ns / NS_PER_MS);
	else if (ns >= NS_PER_US)
		snprintf(result.text, sizeof(result.text), "%.2f us", (double)ns / NS_PER_US);
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " ns", ns);
	return result;
}

struct short_text format_time(int64_t wall_ns)
{
	struct short_text result = {};
	time_t seconds = wall_ns / NS_PER_S;
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(result.text, sizeof(result.text), "%F %T", &local);
	return result;
}
