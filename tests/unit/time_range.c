// SPDX-License-Identifier: GPL-2.0-or-later
/* The value of time:, in a zone that has daylight saving time. */
#include "tests/unit/support.h"

#include <time.h>

#include "base/buffer.h"
#include "report/query/time_range.h"

/* One hour ahead of UTC, and two from the last Sunday of March to the last of October. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

static int64_t utc(const char *text)
{
	struct tm tm = {};

	assert_non_null(strptime(text, "%F %T", &tm));
	return timegm(&tm) * NS_PER_S;
}

static struct time_range recording(const char *start, int minutes)
{
	return (struct time_range){ utc(start), utc(start) + 60 * NS_PER_S * minutes };
}

/* From 09:00 to 09:10, local time. */
#define MORNING recording("2027-01-15 08:00:00", 10)

static void put_time(buffer *b, int64_t time)
{
	time_t seconds = time / NS_PER_S;
	char text[32];

	if (time == INT64_MIN || time == INT64_MAX)
		return;
	strftime(text, sizeof(text), "%d %T", gmtime(&seconds));
	buffer_puts(b, text);
	if (time % NS_PER_S)
		buffer_printf(b, ".%09d", (int)(time % NS_PER_S));
}

/* @expected has each end as its day of the month and its time in UTC. An open end is empty. */
static void assert_range(struct time_range recorded, const char *text, const char *expected)
{
	_cleanup_vec_ buffer found = {};
	struct time_range range;

	assert_ok(time_range_parse(text, recorded, &range));
	put_time(&found, range.from);
	buffer_puts(&found, "..");
	put_time(&found, range.to);
	assert_string_equal(buffer_string(&found), expected);
}

static void offsets_count_from_the_start_or_back_from_the_end(void **state _unused_)
{
	assert_range(MORNING, "10s..20s", "15 08:00:10..15 08:00:20");
	assert_range(MORNING, "+1m30s..-1m", "15 08:01:30..15 08:09:00");
	assert_range(MORNING, "0.5..1500ms", "15 08:00:00.500000000..15 08:00:01.500000000");
	assert_range(MORNING, "1..2", "15 08:00:01..15 08:00:02");
	assert_range(MORNING, " 10 s .. 20S ", "15 08:00:10..15 08:00:20");
}

static void either_end_may_be_open(void **state _unused_)
{
	assert_range(MORNING, "-5m..", "15 08:05:00..");
	assert_range(MORNING, "..1ns", "..15 08:00:00.000000001");
	assert_range(MORNING, "..", "..");
}

static void a_time_of_day_is_local(void **state _unused_)
{
	assert_range(MORNING, "9:02..09:03:04.25", "15 08:02:00..15 08:03:04.250000000");
	assert_range(recording("2027-07-15 07:00:00", 10), "09:02..", "15 07:02:00..");
}

static void a_time_of_day_is_on_the_day_nearest_to_the_recording(void **state _unused_)
{
	/* It crosses midnight, ends just before it, and starts just after it. */
	assert_range(recording("2027-01-15 22:50:00", 20), "23:55..00:05",
		     "15 22:55:00..15 23:05:00");
	assert_range(recording("2027-01-15 22:40:00", 10), "23:45..00:30",
		     "15 22:45:00..15 23:30:00");
	assert_range(recording("2027-01-15 23:10:00", 10), "23:30..00:15",
		     "15 22:30:00..15 23:15:00");
}

static void a_time_of_day_that_was_recorded_twice_is_the_later(void **state _unused_)
{
	assert_range(recording("2027-01-15 00:00:00", 47 * 60), "14:00..14:05",
		     "16 13:00:00..16 13:05:00");
}

static void a_window_may_span_the_start_of_daylight_saving_time(void **state _unused_)
{
	assert_range(recording("2027-03-28 00:00:00", 120), "01:30..03:30",
		     "28 00:30:00..28 01:30:00");
}

static void a_date_is_local_unless_it_has_a_zone(void **state _unused_)
{
	assert_range(MORNING, "2027-01-15..2027-01-16", "14 23:00:00..15 23:00:00");
	assert_range(MORNING, "2028-02-29..", "28 23:00:00..");
	assert_range(MORNING, "2027-01-15T09:01..2027-01-15 09:02:03.5",
		     "15 08:01:00..15 08:02:03.500000000");
	assert_range(MORNING, "2027-01-15T08:01:00Z..2027-01-15t08:02z",
		     "15 08:01:00..15 08:02:00");
	assert_range(MORNING, "2027-01-15T13:31:00+05:30..2027-01-15T00:02:00-0800",
		     "15 08:01:00..15 08:02:00");
}

static void a_date_far_from_now_does_not_overflow(void **state _unused_)
{
	struct time_range range;

	assert_ok(time_range_parse("0001-01-01..9999-12-31", MORNING, &range));
	assert_true(range.from < MORNING.from && range.to > MORNING.to);
}

static void text_that_is_not_a_range_is_refused(void **state _unused_)
{
	static const char *const mistakes[] = { "",
						"10s",
						"soon..",
						"25:00..",
						"09:00x..",
						"2027-13-01..",
						"1s..2s..",
						"2026-02-30..",
						"..2027-02-29",
						"2027-04-31T09:00..",
						"09:00:61..",
						"2027-01-15T..",
						"2027-01-15T09:00+x.." };
	struct time_range range;

	array_for_each(text, mistakes)
		assert_fails(time_range_parse(*text, MORNING, &range), "is not a time range");
}

static void a_backward_range_is_refused(void **state _unused_)
{
	static const char *const mistakes[] = { "20s..10s", "5s..5s", "09:05..09:01", "-1m..-2m",
						"2027-01-16..2027-01-15" };
	struct time_range range;

	array_for_each(text, mistakes)
		assert_fails(time_range_parse(*text, MORNING, &range), "ends before it starts");
	/* This one would be in order in a longer recording, so it is only empty. */
	assert_range(MORNING, "8m..-8m", "15 08:08:00..15 08:02:00");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(offsets_count_from_the_start_or_back_from_the_end),
		cmocka_unit_test(either_end_may_be_open),
		cmocka_unit_test(a_time_of_day_is_local),
		cmocka_unit_test(a_time_of_day_is_on_the_day_nearest_to_the_recording),
		cmocka_unit_test(a_time_of_day_that_was_recorded_twice_is_the_later),
		cmocka_unit_test(a_window_may_span_the_start_of_daylight_saving_time),
		cmocka_unit_test(a_date_is_local_unless_it_has_a_zone),
		cmocka_unit_test(a_date_far_from_now_does_not_overflow),
		cmocka_unit_test(text_that_is_not_a_range_is_refused),
		cmocka_unit_test(a_backward_range_is_refused),
	};

	setenv("TZ", ZONE, 1);
	tzset();
	return cmocka_run_group_tests_name("time_range", tests, NULL, NULL);
}
