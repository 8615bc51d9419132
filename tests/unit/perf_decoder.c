// SPDX-License-Identifier: GPL-2.0-or-later
/* perf_event's records, written word by word as linux/perf_event.h lays them out. */
#include "tests/unit/support.h"

#include <inttypes.h>

#include "daemon/sources/perf/decoder.h"

#define RING_CPU 3
#define TIME 500
#define KERNEL_IP UINT64_C(0xffffffff81000010)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define USER PERF_RECORD_MISC_USER
#define KERNEL PERF_RECORD_MISC_KERNEL

/* Two 32-bit fields in one word. */
#define PAIR(first, second) \
	(HOST_BIG_ENDIAN ? (uint64_t)(first) << 32 | (second) : (uint64_t)(second) << 32 | (first))
#define TID PAIR(7, 8)
#define WORDS(...) cursor_native((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

/* A decoder, and the records that it has emitted, as text. */
struct fixture {
	struct sink sink;
	struct perf_decoder decoder;
	buffer record, emitted;
};

/* Up to seven characters in one word. */
static uint64_t text(const char *s)
{
	uint64_t word = 0;

	memcpy(&word, s, MIN(strlen(s), sizeof(word)));
	return word;
}

static void describe_words(buffer *b, const char *name, struct cursor words)
{
	for (const char *separator = name; cursor_left(&words); separator = ",")
		buffer_printf(b, "%s%" PRIx64, separator, cursor_u64(&words));
}

static void describe_sample(buffer *b, const struct sample_record *s)
{
	buffer_printf(b, "event %u cpu %d %d/%d %s%s %" PRIx64 " x%" PRIu64, s->event, s->cpu,
		      s->pid, s->tid, s->guest ? "guest " : "", mode_names[s->mode] ?: "unknown",
		      s->address, s->weight);
	describe_words(b, " kernel=", s->kernel_chain);
	describe_words(b, " user=", s->user_chain);
	describe_words(b, " registers=", s->user.registers);
	describe_words(b, " stack=", s->user.stack);
	for (size_t i = 0; i < s->readings.len; i++)
		buffer_printf(b, " event%" PRIu64 "+%" PRIu64, s->readings.items[i].event,
			      s->readings.items[i].value);
	if (s->cgroup)
		buffer_printf(b, " cgroup=%" PRIu64, s->cgroup);
	buffer_puts(b, s->chain_end ? " truncated" : "");
	buffer_puts(b, s->skidded ? " skidded" : "");
}

static void describe(struct sink *sink, const struct record *r)
{
	static const char *const changes[] = { "fork", "exec", "name", "exit" };
	buffer *b = &container_of(sink, struct fixture, sink)->emitted;

	if (r->type == RECORD_SAMPLE)
		describe_sample(b, r->sample);
	else if (r->type == RECORD_MAP)
		buffer_printf(b,
			      "map %d %" PRIx64 "-%" PRIx64 "@%" PRIx64 " %s inode=%" PRIu64
			      " id=%s",
			      r->map->pid, r->map->start, r->map->end, r->map->offset, r->map->path,
			      r->map->identity.inode, r->map->identity.build_id.hex);
	else if (r->type == RECORD_TASK)
		buffer_printf(b, "%s %d/%d from %d/%d %s", changes[r->task->change], r->task->pid,
			      r->task->tid, r->task->parent_pid, r->task->parent_tid,
			      r->task->name ?: "-");
	else if (r->type == RECORD_KERNEL_CODE)
		buffer_printf(b, "%s %" PRIx64 "-%" PRIx64 " %s",
			      r->kernel_code->removed ? "unload" : "load", r->kernel_code->start,
			      r->kernel_code->end, r->kernel_code->name);
	else if (r->type == RECORD_LOSS)
		buffer_printf(b, "%s event %d cpu %d: %" PRIu64 " for %" PRId64,
			      loss_kind_names[r->loss->kind], r->loss->event, r->loss->cpu,
			      r->loss->count, r->loss->duration);
	else if (r->type == RECORD_SWITCH)
		buffer_printf(b, "switch %s facts", r->context_switch->sched ? "with" : "without");
	else
		buffer_printf(b, "record of type %d", r->type);
}

static int set_up(void **state)
{
	struct fixture *f = *state = new0(struct fixture);

	f->sink.push = describe;
	f->decoder.arch = &arch_x86_64;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	perf_decoder_deinit(&f->decoder);
	vec_deinit(&f->record);
	vec_deinit(&f->emitted);
	free(f);
	return 0;
}

/* Events are numbered from 0 as they are added, and event N has the id 100 + N. */
static void add_attr(struct fixture *f, struct perf_event_attr attr)
{
	int32_t event = (int32_t)f->decoder.layouts.len;

	perf_decoder_add_id(&f->decoder, perf_decoder_add_layout(&f->decoder, &attr, event),
			    100 + event);
}

#define add_event(f, ...) add_attr(f, (struct perf_event_attr){ __VA_ARGS__ })

static struct cursor make_record(struct fixture *f, uint32_t type, uint16_t misc,
				 struct cursor body)
{
	struct perf_event_header header = { type, misc, sizeof(header) + body.size };

	f->record.len = 0;
	buffer_append(&f->record, &header, sizeof(header));
	buffer_append(&f->record, body.data, body.size);
	return cursor_native(f->record.items, f->record.len);
}

/* Returns what the decoder emitted for the record, which is "" if it emitted nothing. */
static const char *decode_at(struct fixture *f, int64_t time, uint32_t type, uint16_t misc,
			     struct cursor body)
{
	f->emitted.len = 0;
	perf_decode(&f->decoder, make_record(f, type, misc, body), time, RING_CPU, &f->sink);
	return buffer_string(&f->emitted);
}

#define decode(f, type, misc, ...) decode_at(f, TIME, PERF_RECORD_##type, misc, WORDS(__VA_ARGS__))

static void the_usual_sample_has_a_fast_path_that_agrees(void **state)
{
	const struct cursor body = WORDS(0x1234, TID, TIME, 77, 9);
	struct fixture *f = *state;

	add_event(f, .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				    PERF_SAMPLE_PERIOD | PERF_SAMPLE_CGROUP);
	assert_int_equal(perf_record_time(&f->decoder, make_record(f, PERF_RECORD_SAMPLE, 0, body)),
			 TIME);
	assert_string_equal(decode_at(f, TIME, PERF_RECORD_SAMPLE, USER, body),
			    "event 0 cpu 3 7/8 user 1234 x77 cgroup=9");
}

static void missing_fields_come_from_the_ring_and_the_event(void **state)
{
	add_event(*state, .sample_type = PERF_SAMPLE_IP, .sample_period = 1000);
	assert_string_equal(decode(*state, SAMPLE, KERNEL, 1),
			    "event 0 cpu 3 -1/-1 kernel 1 x1000");
	assert_string_equal(decode(*state, SAMPLE, PERF_RECORD_MISC_GUEST_USER, 2),
			    "event 0 cpu 3 -1/-1 guest user 2 x1000");
}

#define EVERY_FIELD_UP_TO_CGROUP (2 * PERF_SAMPLE_CGROUP - 1 - PERF_SAMPLE_AUX)
#define SKIPPED 0xdead

/* The cgroup comes last, so it is right only if every field before it has the right size. */
static void every_field_is_stepped_over_and_no_shorter_sample_is_accepted(void **state)
{
	/* clang-format off */
	struct cursor body = WORDS(
		100, 0x1234, TID, TIME,		/* identifier, ip, tid, time */
		SKIPPED, 100, SKIPPED,		/* addr, id, stream id */
		PAIR(5, 0), 77,			/* cpu, period */
		SKIPPED, SKIPPED, SKIPPED,	/* a reading, with its time enabled and its id */
		2, PERF_CONTEXT_USER, 0x1234,	/* call chain */
		PAIR(12, SKIPPED), SKIPPED,	/* raw data */
		1, SKIPPED, 0, 0, 0,		/* one branch, after the hardware's index */
		PERF_SAMPLE_REGS_ABI_64, 0xa, 0xb,
		16, 0xc, SKIPPED, 8,		/* the stack, of which half is filled */
		SKIPPED, SKIPPED, SKIPPED,	/* weight, data source, transaction */
		PERF_SAMPLE_REGS_ABI_64, SKIPPED,
		SKIPPED, 9);			/* physical address, cgroup */
	/* clang-format on */
	struct fixture *f = *state;
	size_t size = body.size;

	add_event(f, .sample_type = EVERY_FIELD_UP_TO_CGROUP,
		  .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID,
		  .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX, .sample_regs_user = 5,
		  .sample_regs_intr = 1);
	assert_string_equal(
		decode_at(f, TIME, PERF_RECORD_SAMPLE, USER, body),
		"event 0 cpu 5 7/8 user 1234 x77 user=1234 registers=a,b stack=c cgroup=9");
	while (body.size) {
		body.size--;
		assert_string_equal(decode_at(f, TIME, PERF_RECORD_SAMPLE, USER, body), "");
	}
	assert_int_equal(f->decoder.malformed, size);
}

static void a_length_that_would_overflow_is_malformed(void **state)
{
	struct fixture *f = *state;

	add_event(f, .sample_type = PERF_SAMPLE_CALLCHAIN);
	assert_string_equal(decode(f, SAMPLE, USER, BIT(61) + 1, 0x1234), "");
	assert_int_equal(f->decoder.malformed, 1);
}

static void the_id_chooses_the_layout(void **state)
{
	struct fixture *f = *state;

	add_event(f, .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP, .sample_period = 1);
	add_event(f, .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_PERIOD);
	assert_string_equal(decode(f, SAMPLE, USER, 100, 5), "event 0 cpu 3 -1/-1 user 5 x1");
	assert_string_equal(decode(f, SAMPLE, USER, 101, 5), "event 1 cpu 3 -1/-1 user 0 x5");
	assert_string_equal(decode(f, SAMPLE, USER, 102, 5), "");
	assert_int_equal(f->decoder.malformed, 1);
}

static void other_records_have_their_time_in_a_trailer(void **state)
{
	struct fixture *f = *state;

	add_event(f,
		  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				 PERF_SAMPLE_CPU,
		  .sample_id_all = 1);
	assert_int_equal(perf_record_time(&f->decoder, make_record(f, PERF_RECORD_COMM, 0,
								   WORDS(TID, text("name"), TID, 42,
									 PAIR(1, 0)))),
			 42);
}

static void markers_divide_a_chain_and_the_limit_truncates_it(void **state)
{
	add_event(*state, .sample_type = PERF_SAMPLE_CALLCHAIN, .sample_max_stack = 4);
	assert_string_equal(decode(*state, SAMPLE, KERNEL, 6, PERF_CONTEXT_KERNEL, 1, 2,
				   PERF_CONTEXT_USER, 3, 4),
			    "event 0 cpu 3 -1/-1 kernel 0 x0 kernel=1,2 user=3,4 truncated");
	/* Nothing is left over from the sample before, and a hypervisor's frames are left out. */
	assert_string_equal(decode(*state, SAMPLE, USER, 4, PERF_CONTEXT_HV, 9, PERF_CONTEXT_USER,
				   3),
			    "event 0 cpu 3 -1/-1 user 0 x0 user=3");
}

static void a_deferred_chain_is_used_by_its_own_thread_until_its_record_comes(void **state)
{
	const struct cursor sample =
		WORDS(TID, 4, PERF_CONTEXT_KERNEL, 1, CONTEXT_USER_DEFERRED, 77);
	const struct cursor chain = WORDS(77, 2, 0xa, 0xb, TID);
	struct fixture *f = *state;
	struct perf_decoder *d = &f->decoder;

	add_event(f, .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN, .sample_id_all = 1);
	perf_decoder_add_deferred(d, make_record(f, PERF_RECORD_DEFERRED_CHAIN, 0,
						 WORDS(77, 1, 0xbad, PAIR(7, 9))));
	assert_true(perf_decoder_awaits(d, make_record(f, PERF_RECORD_SAMPLE, KERNEL, sample)));
	perf_decoder_add_deferred(d, make_record(f, PERF_RECORD_DEFERRED_CHAIN, 0, chain));
	assert_false(perf_decoder_awaits(d, make_record(f, PERF_RECORD_SAMPLE, KERNEL, sample)));
	assert_string_equal(decode_at(f, TIME, PERF_RECORD_SAMPLE, KERNEL, sample),
			    "event 0 cpu 3 7/8 kernel 0 x0 kernel=1 user=a,b");
	decode_at(f, TIME, PERF_RECORD_DEFERRED_CHAIN, 0, chain);
	assert_string_equal(decode_at(f, TIME, PERF_RECORD_SAMPLE, KERNEL, sample),
			    "event 0 cpu 3 7/8 kernel 0 x0 kernel=1 truncated");
}

static void a_sample_that_skids_into_the_kernel_goes_back_to_user_mode(void **state)
{
	add_event(*state, .type = PERF_TYPE_HARDWARE, .exclude_kernel = 1,
		  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN);
	assert_string_equal(decode(*state, SAMPLE, KERNEL, KERNEL_IP, 4, PERF_CONTEXT_KERNEL,
				   KERNEL_IP, PERF_CONTEXT_USER, 0x1234),
			    "event 0 cpu 3 -1/-1 user 1234 x0 user=1234");
	assert_string_equal(decode(*state, SAMPLE, KERNEL, KERNEL_IP, 0),
			    "event 0 cpu 3 -1/-1 user 0 x0 skidded");
}

static void a_group_reading_is_the_change_since_the_threads_last_sample(void **state)
{
	const uint64_t fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_READ;
	struct fixture *f = *state;

	add_event(f, .sample_type = fields, .sample_period = 1, .inherit = 1,
		  .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID);
	add_event(f, .sample_type = fields, .inherit = 1);
#define read_in(tid, value) decode(f, SAMPLE, USER, 100, PAIR(7, tid), 2, SKIPPED, 100, value, 101)
	assert_string_equal(read_in(8, 30), "event 0 cpu 3 7/8 user 0 x1 event1+30");
	assert_string_equal(read_in(9, 40), "event 0 cpu 3 7/9 user 0 x1 event1+40");
	assert_string_equal(read_in(8, 35), "event 0 cpu 3 7/8 user 0 x1 event1+5");
	/* A new thread gets the same id. */
	decode(f, EXIT, 0, PAIR(7, 1), PAIR(8, 1), TIME);
	assert_string_equal(read_in(8, 50), "event 0 cpu 3 7/8 user 0 x1 event1+50");
}

static void only_the_hosts_executable_mappings_are_emitted(void **state)
{
	struct fixture *f = *state;

	add_event(f, .mmap = 1);
#define map(misc, size) decode(f, MMAP, misc, TID, 0x1000, size, 0x200, text("/a"))
	assert_string_equal(map(USER, 0x10), "map 7 1000-1010@200 /a inode=0 id=");
	assert_string_equal(map(USER, UINT64_MAX),
			    "map 7 1000-ffffffffffffffff@200 /a inode=0 id=");
	assert_string_equal(map(KERNEL, 0x10), "load 1000-1010 /a");
	assert_string_equal(map(USER | PERF_RECORD_MISC_MMAP_DATA, 0x10), "");
	assert_string_equal(map(PERF_RECORD_MISC_GUEST_KERNEL, 0x10), "");
	assert_string_equal(decode(f, MMAP, USER, TID, 0x1000, 0x10, 0, text("/no/NUL!")), "");
	assert_int_equal(f->decoder.malformed, 1);
}

/* Some kernels leave the flag on every profiler's records once any profiler has asked for it. */
static void the_build_id_flag_counts_only_if_an_event_asked_for_build_ids(void **state)
{
	const uint16_t misc = USER | PERF_RECORD_MISC_MMAP_BUILD_ID;
	const struct cursor body =
		WORDS(TID, 0x1000, 0x10, 0, text("\2---\xab\xcd"), 42, 0, 0, text("/a"));

	add_event(*state, .mmap2 = 1);
	assert_string_equal(decode_at(*state, TIME, PERF_RECORD_MMAP2, misc, body),
			    "map 7 1000-1010@0 /a inode=42 id=");
	add_event(*state, .mmap2 = 1, .build_id = 1);
	assert_string_equal(decode_at(*state, TIME, PERF_RECORD_MMAP2, misc, body),
			    "map 7 1000-1010@0 /a inode=0 id=abcd");
}

static void task_changes_are_emitted_except_for_perfs_synthetic_forks(void **state)
{
	const struct cursor fork = WORDS(PAIR(7, 1), PAIR(8, 2), TIME);
	struct fixture *f = *state;

	add_event(f, .task = 1);
	assert_string_equal(decode(f, COMM, 0, TID, text("a")), "name 7/8 from 0/0 a");
	assert_string_equal(decode(f, COMM, PERF_RECORD_MISC_COMM_EXEC, TID, text("b")),
			    "exec 7/8 from 0/0 b");
	assert_string_equal(decode_at(f, TIME, PERF_RECORD_FORK, 0, fork), "fork 7/8 from 1/2 -");
	assert_string_equal(decode_at(f, TIME, PERF_RECORD_EXIT, 0, fork), "exit 7/8 from 1/2 -");
	assert_string_equal(decode_at(f, 0, PERF_RECORD_FORK, 0, fork), "");
	assert_string_equal(decode_at(f, TIME, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, fork),
			    "");
}

static void a_drop_is_counted_once(void **state)
{
	struct fixture *f = *state;

	add_event(f, .sample_period = 1);
	assert_string_equal(decode(f, LOST, 0, 100, 12), "dropped event -1 cpu 3: 12 for 0");
	assert_string_equal(decode(f, LOST_SAMPLES, 0, 2), "dropped event 0 cpu 3: 2 for 0");
	/* perf repeats the ring's drops at the end of its file, with no time. */
	assert_string_equal(decode_at(f, 0, PERF_RECORD_LOST_SAMPLES, 0, WORDS(12)), "");
	/* A BPF filter rejected these on purpose. */
	assert_string_equal(decode(f, LOST_SAMPLES, BIT(15), 5), "");
}

static void throttling_lasts_until_it_is_lifted(void **state)
{
	const struct cursor body = WORDS(0, 100, 100);
	struct fixture *f = *state;

	add_event(f, .sample_period = 1);
	assert_string_equal(decode_at(f, 10, PERF_RECORD_UNTHROTTLE, 0, body), "");
	assert_string_equal(decode_at(f, 20, PERF_RECORD_THROTTLE, 0, body),
			    "throttled event 0 cpu 3: 1 for 0");
	assert_string_equal(decode_at(f, 50, PERF_RECORD_UNTHROTTLE, 0, body),
			    "throttled event 0 cpu 3: 0 for 30");
	assert_string_equal(decode_at(f, 90, PERF_RECORD_UNTHROTTLE, 0, body), "");
}

static void a_switch_does_not_take_the_facts_that_were_written_for_a_timer_sample(void **state)
{
	const uint16_t out = PERF_RECORD_MISC_SWITCH_OUT;
	struct perf_sched sched = { .tid = 8 };
	struct fixture *f = *state;

	add_event(f, .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN, .sample_id_all = 1);
	f->decoder.sched = &sched;
	f->decoder.layouts.items[0].part = PART_SWITCH;
	decode(f, SAMPLE, USER, TID, 0);
	assert_string_equal(decode(f, SWITCH, out, TID), "switch with facts");

	sched.tid = 8;
	f->decoder.layouts.items[0].part = PART_TIMER;
	decode(f, SAMPLE, USER, TID, 0);
	assert_string_equal(decode(f, SWITCH, out, TID), "switch without facts");
}

static void a_record_from_a_newer_kernel_is_skipped(void **state)
{
	struct fixture *f = *state;

	add_event(f, .sample_period = 1);
	assert_string_equal(decode_at(f, TIME, 63, 0, WORDS(1, 2, 3)), "");
	assert_int_equal(f->decoder.malformed, 0);
}

#define decoder_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		decoder_test(the_usual_sample_has_a_fast_path_that_agrees),
		decoder_test(missing_fields_come_from_the_ring_and_the_event),
		decoder_test(every_field_is_stepped_over_and_no_shorter_sample_is_accepted),
		decoder_test(a_length_that_would_overflow_is_malformed),
		decoder_test(the_id_chooses_the_layout),
		decoder_test(other_records_have_their_time_in_a_trailer),
		decoder_test(markers_divide_a_chain_and_the_limit_truncates_it),
		decoder_test(a_deferred_chain_is_used_by_its_own_thread_until_its_record_comes),
		decoder_test(a_sample_that_skids_into_the_kernel_goes_back_to_user_mode),
		decoder_test(a_group_reading_is_the_change_since_the_threads_last_sample),
		decoder_test(only_the_hosts_executable_mappings_are_emitted),
		decoder_test(the_build_id_flag_counts_only_if_an_event_asked_for_build_ids),
		decoder_test(task_changes_are_emitted_except_for_perfs_synthetic_forks),
		decoder_test(a_drop_is_counted_once),
		decoder_test(throttling_lasts_until_it_is_lifted),
		decoder_test(a_switch_does_not_take_the_facts_that_were_written_for_a_timer_sample),
		decoder_test(a_record_from_a_newer_kernel_is_skipped),
	};

	return cmocka_run_group_tests_name("perf_decoder", tests, NULL, NULL);
}
