// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/time_range.h"

#include <ctype.h>
#include <time.h>

#include "base/parse.h"
#include "base/text/split.h"

/* Steps over HH:MM[:SS[.FFF]]. */
static const char *parse_clock(const char *s, struct tm *tm, int64_t *fraction_ret)
{
	tm->tm_sec = 0;
	s = strptime(s, "%H:%M", tm);
	if (s && *s == ':')
		s = strptime(s, ":%S", tm);
	if (tm->tm_sec > 60)
		s = NULL;
	*fraction_ret = 0;
	if (!s || *s != '.')
		return s;
	for (int64_t unit = NS_PER_S / 10; isdigit((uint8_t) * ++s); unit /= 10)
		*fraction_ret += (*s - '0') * unit;
	return s;
}

static int64_t to_ns(time_t seconds)
{
	return MIN(MAX(seconds, 0), INT64_MAX / 2 / NS_PER_S) * NS_PER_S;
}

static int64_t local_time(struct tm tm)
{
	tm.tm_isdst = -1;
	return to_ns(mktime(&tm));
}

/* strptime() takes the 31st of any month, and mktime() then moves on to the next month. */
static bool date_exists(struct tm tm)
{
	int day = tm.tm_mday;

	timegm(&tm);
	return tm.tm_mday == day;
}

static bool parse_date(const char *s, int64_t *ret)
{
	struct tm tm = {}, zone = {};
	int64_t fraction = 0;

	s = strptime(s, "%Y-%m-%d", &tm);
	if (!s || !date_exists(tm))
		return false;
	if (*s)
		s = strchr("Tt ", *s) ? parse_clock(s + 1, &tm, &fraction) : NULL;
	if (!s)
		return false;
	const char *end = strcaseeq(s, "z") ? s + 1 : *s ? strptime(s, "%z", &zone) : s;

	*ret = (*s ? to_ns(timegm(&tm) - zone.tm_gmtoff) : local_time(tm)) + fraction;
	return end && !*end;
}

/* A clock time comes every day: take the one nearest to @near, and of two within it the later. */
static bool parse_time_of_day(const char *s, struct time_range near, int64_t *ret)
{
	time_t last = near.to / NS_PER_S;
	int64_t fraction, best = INT64_MAX;
	struct tm tm;

	localtime_r(&last, &tm);
	s = parse_clock(s, &tm, &fraction);
	tm.tm_mday--;
	for (int day = 0; s && day < 3; day++, tm.tm_mday++) {
		int64_t time = local_time(tm) + fraction;
		int64_t distance = time < near.from ? near.from - time : MAX(time - near.to, 0);

		if (distance <= best) {
			best = distance;
			*ret = time;
		}
	}
	return s && !*s;
}

static bool parse_point(const char *s, struct time_range recorded, int64_t *ret)
{
	int64_t offset;

	if (!*s)
		return true;
	if (!parse_duration(s + (*s == '-' || *s == '+'), &offset))
		return parse_date(s, ret) || parse_time_of_day(s, recorded, ret);
	*ret = *s == '-' ? recorded.to - offset : recorded.from + offset;
	return true;
}

struct error *time_range_parse(const char *text, struct time_range recorded, struct time_range *ret)
{
	_cleanup_free_ char *from = xstrdup(text);
	char *dots = strstr(from, "..");

	*ret = (struct time_range){ INT64_MIN, INT64_MAX };
	if (dots)
		*dots = '\0';
	if (!dots || !parse_point(text_trim(from), recorded, &ret->from) ||
	    !parse_point(text_trim(dots + 2), recorded, &ret->to))
		return error_remedy(
			error_usage("'%s' is not a time range", text),
			"Write time:10s..20s, time:-5m.., time:14:00..14:05 or two ISO 8601 times.");
	/* With an end counted from the back, the recording's length is to blame, not the user. */
	if (ret->from >= ret->to && (*text_trim(from) == '-') == (*text_trim(dots + 2) == '-'))
		return error_usage("time:%s ends before it starts", text);
	return NULL;
}
