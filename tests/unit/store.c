// SPDX-License-Identifier: GPL-2.0-or-later
/* What the daemon's limits drop from a recording, and what merging must keep. */
#include "tests/unit/support.h"

#include "store/scan.h"
#include "store/write/merge.h"
#include "store/write/retention.h"
#include "tests/writers/recording.h"

#define PATH "test.db"

/* The samples of each function, according to the totals. */
#define HOTSPOTS                                                                             \
	"SELECT name || '=' || sum(samples) FROM totals JOIN functions f ON f.id = function" \
	" GROUP BY name"
#define FUNCTIONS "SELECT name FROM functions ORDER BY name"
/* Each run's start and its clock at the start, in seconds. */
#define RUNS                                                                                 \
	"SELECT (start_time / 1000000000 - 1800000000) || '/' || (start_clock / 1000000000)" \
	" FROM runs ORDER BY id"

/* Three segments, whose samples are at 0 s, 10 s and 20 s. */
#define THREE_SEGMENTS                  \
	"1 first\n segment\n"           \
	"at 10s\n 2 second\n segment\n" \
	"at 20s\n 3 third\n"

/* @expected has the first column of each row, with spaces between. */
static void assert_rows(const char *query, const char *expected)
{
	_cleanup_vec_ buffer found = {};
	struct sql sql = {};

	assert_ok(sql_open(&sql, PATH, PATH, SQLITE_OPEN_READONLY));
	sql_for_each_row(row, &sql, query, NULL)
		buffer_join(&found, " ", sql_text(row, 0));
	sql_for_each_row(row, &sql, "PRAGMA foreign_key_check", NULL)
		buffer_printf(&found, " (a row of %s refers to nothing)", sql_text(row, 0));
	assert_ok(sql_check(&sql));
	sql_close(&sql);
	assert_string_equal(buffer_string(&found), expected);
}

/* Records as the daemon does, which applies the limits as it seals each segment. */
static void record_within(struct store_limits limits, const char *description)
{
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;

	unlink(PATH);
	assert_ok(store_writer_keep(PATH, &limits, &store));
	assert_ok(store_connect(store));
	assert_ok(add_described_runs(store, description));
}

static struct store_limits max_age(int64_t ms)
{
	return (struct store_limits){ .age = ms * NS_PER_MS };
}

static void a_segment_stays_until_its_last_sample_is_too_old(void **state _unused_)
{
	/* The last sample is at 20.002 s, and the second segment's last at 10.001 s. */
	record_within(max_age(20002), THREE_SEGMENTS);
	assert_rows(HOTSPOTS, "first=1 second=2 third=3");
	record_within(max_age(10001), THREE_SEGMENTS);
	assert_rows(HOTSPOTS, "second=2 third=3");
	record_within(max_age(10000), THREE_SEGMENTS);
	assert_rows(HOTSPOTS, "third=3");
	assert_rows("SELECT sum(samples) FROM chunks", "3");
}

static void the_size_limit_spares_the_last_segment(void **state _unused_)
{
	record_within((struct store_limits){ .size = 1 }, THREE_SEGMENTS);
	assert_rows(HOTSPOTS, "third=3");
}

/* Applies an age limit of 5 s as a paused daemon does, @seconds after the start. */
static void trim_at(int64_t seconds)
{
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;

	assert_ok(store_writer_keep(PATH, &(struct store_limits){ .age = 5 * NS_PER_S }, &store));
	assert_ok(store_trim(store, DESCRIBED_START + seconds * NS_PER_S));
}

static void data_expires_although_nothing_new_arrives(void **state _unused_)
{
	assert_ok(make_recording(PATH, "run session=saved\n 9 kept\n run\n" THREE_SEGMENTS
				       "lost 4\n note text\n"));
	trim_at(14);
	assert_rows(HOTSPOTS, "kept=9 second=2 third=3");
	trim_at(26);
	assert_rows(HOTSPOTS, "kept=9");
	assert_rows(FUNCTIONS, "kept");
	assert_rows(RUNS, "0/0");
	assert_rows("SELECT count FROM losses UNION ALL SELECT text FROM notes", "");
	assert_rows("SELECT id || ':' || samples FROM deleted_segments", "2:1 3:2 4:3");
}

static void a_provisional_function_has_its_own_row_and_its_code_expires(void **state _unused_)
{
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;
	struct function_info unnamed = { .unnamed = UNNAMED_JIT }, named = { .name = "late" };
	struct saved_code code = { .bytes = cursor_over("\xc3", 1) };

	unlink(PATH);
	assert_ok(store_writer_keep(PATH, &(struct store_limits){ .age = 5 * NS_PER_S }, &store));
	assert_ok(store_connect(store));
	uint32_t image =
		store_add_image(store, 0, &(struct image_info){ "[jit]", .kind = IMAGE_JIT });
	uint32_t id = store_set_provisional(store, 1, image, &unnamed);

	assert_int_not_equal(store_add_function(store, image, &unnamed), id);
	named.code = store_add_code(store, &code);
	assert_int_equal(store_add_code(store, &code), named.code);
	assert_int_equal(store_set_provisional(store, 1, 0, &named), id);
	assert_ok(store_commit(store, DESCRIBED_START));
	assert_rows("SELECT name || hex(bytes) FROM functions f JOIN code c ON c.id = f.code",
		    "lateC3");
	store_disconnect(store);
	assert_ok(store_trim(store, DESCRIBED_START + 9 * NS_PER_S));
	assert_rows("SELECT id FROM functions UNION ALL SELECT id FROM code", "");
}

static void a_run_without_samples_expires_too(void **state _unused_)
{
	assert_ok(
		make_recording(PATH, "lost 1\n at 2s\n run start=3s\n lost 2\n at 20s\n lost 4\n"));
	trim_at(15);
	assert_rows(RUNS, "10/10");
	assert_rows("SELECT count FROM losses", "4");
}

static void a_run_starts_at_its_oldest_remaining_segment(void **state _unused_)
{
	record_within(max_age(15000), THREE_SEGMENTS);
	assert_rows(RUNS, "10/10");
}

static void losses_and_counts_go_with_the_samples_of_their_time(void **state _unused_)
{
	record_within(max_age(5000), "1 old\n lost 7\n count cpu-clock 99\n segment\n"
				     "at 10s\n 1 new\n lost 2\n");
	assert_rows("SELECT count FROM losses", "2");
	assert_rows("SELECT value FROM counts", "");
}

static void a_run_with_no_segment_left_goes_with_its_events_and_notes(void **state _unused_)
{
	record_within(max_age(5000), "event cycles\n 1 old\n note old\n lost 1\n"
				     "run start=10s\n event faults\n 1 new\n note new\n");
	assert_rows(RUNS, "10/10");
	assert_rows("SELECT name FROM events UNION ALL SELECT text FROM notes", "faults new");
	assert_rows("SELECT count FROM losses", "");
}

static void a_saved_session_is_never_trimmed(void **state _unused_)
{
	record_within((struct store_limits){ .size = 1, .age = 1 },
		      "run session=saved\n 9 kept\n lost 4\n run start=1h\n" THREE_SEGMENTS);
	assert_rows(HOTSPOTS, "kept=9 third=3");
	assert_rows(RUNS, "0/0 3620/3620");
	assert_rows("SELECT count FROM losses", "4");
}

static void unused_names_go_but_those_of_callers_stay(void **state _unused_)
{
	record_within(max_age(5000), "1 caller;old.so!gone\n domain guest\n 1 vmlinux!gone\n"
				     "segment\n at 10s\n domain host\n 1 caller;leaf\n");
	assert_rows(FUNCTIONS, "caller leaf");
	assert_rows("SELECT path FROM images UNION ALL SELECT name FROM domains", "/bin/app host");
}

static void no_name_goes_while_a_dictionary_cannot_be_read(void **state _unused_)
{
	struct chunk_codec *codec = chunk_codec_create();
	struct sql sql = {};

	assert_ok(make_recording(PATH, THREE_SEGMENTS));
	assert_ok(sql_open(&sql, PATH, PATH, SQLITE_OPEN_READWRITE));
	sql_script(&sql, "UPDATE chunks SET dictionary = x'07ff' WHERE id = 2");
	retention_sweep(&sql, codec);
	assert_ok(sql_check(&sql));
	sql_close(&sql);
	chunk_codec_destroy(codec);
	assert_rows(FUNCTIONS, "first second third");
}

static void the_size_limit_drops_the_oldest_segments_and_shrinks_the_file(void **state _unused_)
{
	const uint64_t limit = 256 * KIB;
	_cleanup_vec_ buffer description = {};
	uint64_t seed = 1;
	struct stat st;

	/* Random weights do not compress, so each segment takes about 10 KiB. */
	for (int segment = 1; segment <= 40; segment++) {
		for (int i = 0; i < 200; i++)
			buffer_printf(&description,
				      "1 f%d weight=%u column=32:%u,%u,%u,%u,%u,%u,%u,%u\n",
				      segment, next_random(&seed), next_random(&seed),
				      next_random(&seed), next_random(&seed), next_random(&seed),
				      next_random(&seed), next_random(&seed), next_random(&seed),
				      next_random(&seed));
		buffer_puts(&description, "segment\n");
	}
	record_within((struct store_limits){ .size = limit }, buffer_string(&description));
	assert_int_equal(stat(PATH, &st), 0);
	assert_in_range(st.st_size, limit * 3 / 4, limit);
	assert_rows(
		"SELECT max(id) || ' ' || (min(id) > 1 AND min(id) + count(*) = 41) FROM segments",
		"40 1");
}

static void dropping_a_session_leaves_the_others_whole(void **state _unused_)
{
	struct store_writer *store = NULL;

	assert_ok(make_recording(PATH, "run session=a\n 1 shared;only_a\n lost 1\n"
				       "run session=b\n 2 shared\n lost 2\n"
				       "run session=a\n 4 only_a\n"));
	assert_ok(store_writer_keep(PATH, NULL, &store));
	assert_ok(store_drop_session(store, "a"));
	store_writer_destroy(store);
	assert_rows(HOTSPOTS, "shared=2");
	assert_rows(FUNCTIONS, "shared");
	assert_rows("SELECT name FROM sessions UNION ALL SELECT count FROM losses", "b 2");
}

struct listing {
	struct scan scan;
	const struct recording *recording;
	buffer text;
};

static void ignore_segment(struct scan *scan _unused_)
{
}

/* Lists each sample as FUNCTION/END, with its enum stack_end, and then its optional columns. */
static void list_samples(struct scan *scan, const struct segment *segment,
			 const struct samples *samples)
{
	struct listing *listing = container_of(scan, struct listing, scan);
	const struct recording *r = listing->recording;
	const struct dictionary *d = &segment->dictionary;

	vec_for_each(sample, &samples->list) {
		struct frame leaf =
			d->frames.items[d->nodes.items[sample->stack - STACK_FIRST].frame];
		struct readings readings = sample_readings(samples, sample);
		uint32_t end = sample->stack;

		while (end >= STACK_FIRST)
			end = d->nodes.items[end - STACK_FIRST].parent;
		buffer_join(&listing->text, " ", r->functions.items[leaf.function].info.name);
		buffer_printf(&listing->text, "/%u", end);
		for (size_t i = 0; i < readings.len; i++)
			buffer_printf(&listing->text, ",%s=%zu",
				      r->events.items[readings.items[i].event].info.name,
				      (size_t)readings.items[i].value);
		for (unsigned int tag = COLUMN_FIRST_PLAIN; tag <= COLUMN_LAST_PLAIN; tag++) {
			struct values values = sample_values(samples, sample, tag);

			for (size_t i = 0; i < values.len; i++)
				buffer_printf(&listing->text, ",%u=%zu", tag,
					      (size_t)values.items[i]);
		}
	}
}

/* With @guest, the second recording is that guest's own. */
static void assert_merges_to(const char *first, const char *second, const char *guest,
			     const char *expected)
{
	struct merge_input inputs[] = {
		{}, { .as = { guest, DOMAIN_ACTIVE, .number = UNKNOWN }, .is_guest = guest }
	};
	struct listing listing = { .scan = { INT64_MIN, INT64_MAX, .begin_segment = ignore_segment,
					     .chunk = list_samples } };
	_cleanup_(recording_closep) struct recording *merged = NULL;
	struct store_writer *store = NULL;

	assert_ok(make_recording("first.db", first));
	assert_ok(make_recording("second.db", second));
	assert_ok(recording_open("first.db", &inputs[0].recording));
	assert_ok(recording_open("second.db", &inputs[1].recording));
	assert_ok(store_writer_create(PATH, -1, -1, &store));
	assert_ok(merge_recordings(inputs, ARRAY_SIZE(inputs), store));
	assert_ok(store_prepare_to_publish(store) ?: store_publish(store));
	store_writer_destroy(store);
	array_for_each(input, inputs)
		recording_close(input->recording);
	assert_ok(recording_open(PATH, &merged));
	listing.recording = merged;
	assert_ok(recording_scan(merged, &listing.scan));
	assert_string_equal(buffer_string(&listing.text), expected);
	vec_deinit(&listing.text);
}

static void merge_keeps_columns_that_it_does_not_know(void **state _unused_)
{
	assert_merges_to("1 a\n 1 b column=62:5,0,18446744073709551615\n 1 c\n 1 d column=63:6\n",
			 "1 e column=63:7\n at 5s\n 1 f\n", NULL,
			 "a/0 b/0,62=5,62=0,62=18446744073709551615 c/0 d/0,63=6 e/0,63=7 f/0");
}

static void columns_stay_with_their_samples_when_a_guest_replaces_some(void **state _unused_)
{
	assert_merges_to("domain web\n 1 replaced column=63:1\n"
			 "domain host\n 1 a\n 1 b column=63:2\n",
			 "run host=web\n 1 own column=63:3\n", "web", "a/0 b/0,63=2 own/0,63=3");
}

static void merge_keeps_readings_with_their_events(void **state _unused_)
{
	assert_merges_to("event x\n event y period=0\n 1 a readings=y:1\n",
			 "event z period=0\n event x\n 1 b event=x readings=z:2\n", NULL,
			 "a/0,y=1 b/0,z=2");
}

static void merge_keeps_why_a_stack_is_truncated(void **state _unused_)
{
	assert_merges_to("1 f;a\n 1 f;a truncated=unknown\n 1 f;a truncated=stack-size\n"
			 "at 5s\n 1 f;a truncated=depth\n 1 f;b truncated=stack-size\n",
			 "1 c truncated=slow-file\n segment\n 1 c truncated=no-rule\n", NULL,
			 "a/0 a/1 a/2 a/3 b/2 c/10 c/4");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_segment_stays_until_its_last_sample_is_too_old),
		cmocka_unit_test(the_size_limit_spares_the_last_segment),
		cmocka_unit_test(data_expires_although_nothing_new_arrives),
		cmocka_unit_test(a_provisional_function_has_its_own_row_and_its_code_expires),
		cmocka_unit_test(a_run_without_samples_expires_too),
		cmocka_unit_test(a_run_starts_at_its_oldest_remaining_segment),
		cmocka_unit_test(losses_and_counts_go_with_the_samples_of_their_time),
		cmocka_unit_test(a_run_with_no_segment_left_goes_with_its_events_and_notes),
		cmocka_unit_test(a_saved_session_is_never_trimmed),
		cmocka_unit_test(unused_names_go_but_those_of_callers_stay),
		cmocka_unit_test(no_name_goes_while_a_dictionary_cannot_be_read),
		cmocka_unit_test(the_size_limit_drops_the_oldest_segments_and_shrinks_the_file),
		cmocka_unit_test(dropping_a_session_leaves_the_others_whole),
		cmocka_unit_test(merge_keeps_columns_that_it_does_not_know),
		cmocka_unit_test(columns_stay_with_their_samples_when_a_guest_replaces_some),
		cmocka_unit_test(merge_keeps_readings_with_their_events),
		cmocka_unit_test(merge_keeps_why_a_stack_is_truncated),
	};

	return cmocka_run_group_tests_name("store", tests, enter_scratch_directory,
					   leave_scratch_directory);
}
