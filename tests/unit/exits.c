// SPDX-License-Identifier: GPL-2.0-or-later
/* Constructed rings of kvm_exit and kvm_entry records, from two CPUs. */
#include "tests/unit/support.h"

#include <inttypes.h>

#include "daemon/sources/perf/exit_stream.h"

#define RING_SIZE 4096
#define VMX 1
#define SVM 2

static const char format_file[] =
	"name: kvm_exit\nformat:\n"
	"\tfield:unsigned int exit_reason;\toffset:8;\tsize:4;\tsigned:0;\n"
	"\tfield:unsigned long guest_rip;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:u32 isa;\toffset:24;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"reason %s%s\", (REC->isa == 1) ? __print_symbolic(REC->exit_reason & 0xffff, "
	"{ 12, \"HLT\" }, { AN_ENUM, \"UNUSABLE\" }, { 33, \"INVALID_STATE\" }) : __print_symbolic(REC->exit_reason, "
	"{ 0x040 + 14, \"PF excp\" }, { 0x078, \"hlt\" }, { 0x80000001ull, \"vmgexit_mmio_read\" }, { -1, \"invalid\" }), "
	"__print_flags(REC->exit_reason & ~0xffff, \" \", { 0x80000000, \"FAILED_VMENTRY\" })\n";

struct raw_exit {
	uint32_t common[2], reason, padding, address[2], isa;
};

struct fixture {
	struct sink sink;
	struct exit_format format;
	struct exit_pairs pairs;
	struct perf_decoder decoder;
	struct perf_ring rings[2];
	struct exit_stream streams[2];
	stream_list list;
	buffer seen;
};

static void describe(struct sink *sink, const struct record *record)
{
	buffer *seen = &container_of(sink, struct fixture, sink)->seen;

	if (record->type == RECORD_LOSS)
		buffer_printf(seen, "lost %" PRIu64 "; ", record->loss->count);
	else
		buffer_printf(seen, "%d %s %" PRIu64 "; ", record->sample->tid,
			      record->sample->exit, record->sample->weight);
}

static int set_up(void **state)
{
	struct fixture *f = *state = new0(struct fixture);
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID |
						       PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
					.sample_id_all = 1 };

	f->sink.push = describe;
	for (int i = 0; i < TRACEPOINT_COUNT; i++)
		perf_decoder_add_id(&f->decoder, perf_decoder_add_layout(&f->decoder, &attr, i), i);
	for (int cpu = 0; cpu < 2; cpu++) {
		perf_ring_init_over(&f->rings[cpu], xcalloc(getpagesize() + RING_SIZE, 1),
				    RING_SIZE, cpu, &f->decoder);
		exit_stream_init(&f->streams[cpu], &f->rings[cpu], &f->format, &f->pairs);
		vec_push(&f->list, &f->streams[cpu].stream);
	}
	return failed(exit_format_parse(format_file, &f->format));
}

static int tear_down(void **state)
{
	_cleanup_free_ struct fixture *f = *state;

	array_for_each(ring, f->rings) {
		free(take(ring->page));
		perf_ring_deinit(ring);
	}
	exit_format_deinit(&f->format);
	exit_pairs_deinit(&f->pairs);
	perf_decoder_deinit(&f->decoder);
	vec_deinit(&f->list);
	vec_deinit(&f->seen);
	return 0;
}

static void put_record(struct perf_ring *ring, uint32_t type, const void *body, size_t size)
{
	struct perf_event_header header = { type, 0, sizeof(header) + size };
	uint8_t *at = (uint8_t *)ring->data + ring->page->data_head;

	ring->page->data_head += header.size;
	assert_true(ring->page->data_head <= RING_SIZE);
	memcpy(at, &header, sizeof(header));
	memcpy(at + sizeof(header), body, size);
}

static void put(struct fixture *f, int cpu, enum exit_tracepoint which, uint32_t tid, uint64_t time)
{
	struct {
		uint64_t id;
		uint32_t pid, tid;
		uint64_t time;
		uint32_t size;
		struct raw_exit raw;
	} body = { which, 1, tid, time, sizeof(body.raw), { .reason = 0x78, .isa = SVM } };

	put_record(&f->rings[cpu], PERF_RECORD_SAMPLE, &body, sizeof(body));
}

static void put_lost(struct fixture *f, int cpu, uint64_t count, uint64_t time)
{
	const uint64_t body[] = { 0, count, 0, time, 0 };

	put_record(&f->rings[cpu], PERF_RECORD_LOST, body, sizeof(body));
}

static const char *drain(struct fixture *f)
{
	streams_drain(&f->list, monotonic_now(), &f->sink);
	return buffer_string(&f->seen);
}

static const char *reason_of(struct fixture *f, uint32_t isa, uint32_t reason)
{
	struct raw_exit raw = { .reason = reason, .isa = isa };

	return exit_format_decode(&f->format, cursor_native(&raw, sizeof(raw)), &(uint64_t){ 0 });
}

static void reasons_have_the_names_of_their_vendor(void **state)
{
	struct fixture *f = *state;
	_cleanup_(exit_format_deinit) struct exit_format other = {};

	assert_string_equal(reason_of(f, VMX, 12), "HLT");
	assert_string_equal(reason_of(f, VMX, 0x80000021), "INVALID_STATE");
	assert_string_equal(reason_of(f, VMX, 0), "0x0");
	assert_string_equal(reason_of(f, SVM, 12), "0xc");
	assert_string_equal(reason_of(f, SVM, 0x4e), "PF excp");
	assert_string_equal(reason_of(f, SVM, 0x80000001), "vmgexit_mmio_read");
	assert_string_equal(reason_of(f, SVM, UINT32_MAX), "invalid");
	assert_string_equal(reason_of(f, SVM, 0x80000000), "0x80000000");
	assert_null(
		exit_format_decode(&f->format, cursor_native(format_file, 27), &(uint64_t){ 0 }));
	assert_fails(exit_format_parse(strstr(format_file, "guest_rip"), &other),
		     "no field exit_reason");
}

static void threads_are_paired_across_cpus(void **state)
{
	struct fixture *f = *state;

	put(f, 0, TRACEPOINT_ENTRY, 7, 50);
	put(f, 0, TRACEPOINT_EXIT, 7, 100);
	put(f, 1, TRACEPOINT_EXIT, 8, 110);
	put(f, 1, TRACEPOINT_ENTRY, 7, 130);
	put(f, 0, TRACEPOINT_ENTRY, 8, 170);
	put(f, 0, TRACEPOINT_EXIT, 8, 200);
	put(f, 0, TRACEPOINT_EXIT, 8, 300);
	assert_string_equal(drain(f), "7 hlt 30; 8 hlt 60; lost 1; ");
	f->seen.len = 0;
	f->pairs.stopped_at = 1000;
	exit_pairs_finish(&f->pairs, 6, &f->sink);
	assert_string_equal(buffer_string(&f->seen), "8 hlt 700; lost 2; ");
}

/* CPU 0 drops the entry and the next exit, and says so only after the thread has entered on CPU 1.
 */
static void no_pair_spans_a_gap_that_is_reported_late(void **state)
{
	struct fixture *f = *state;

	put(f, 0, TRACEPOINT_EXIT, 7, 100);
	put(f, 1, TRACEPOINT_ENTRY, 7, 400);
	put_lost(f, 0, 2, 500);
	put(f, 1, TRACEPOINT_EXIT, 7, 600);
	put(f, 1, TRACEPOINT_ENTRY, 7, 610);
	assert_string_equal(drain(f), "lost 1; lost 1; 7 hlt 10; ");
}

static void no_pair_spans_the_end_of_a_full_ring(void **state)
{
	struct fixture *f = *state;

	put(f, 0, TRACEPOINT_EXIT, 7, 10);
	while (f->rings[0].page->data_head < RING_SIZE - 100)
		put(f, 0, TRACEPOINT_ENTRY, 7, 15);
	put(f, 0, TRACEPOINT_EXIT, 7, 100);
	put(f, 1, TRACEPOINT_ENTRY, 7, 400);
	assert_string_equal(drain(f), "7 hlt 5; lost 1; ");
	int64_t now = monotonic_now();

	put(f, 1, TRACEPOINT_EXIT, 7, now - 1);
	put(f, 1, TRACEPOINT_ENTRY, 7, now);
	assert_string_equal(drain(f), "7 hlt 5; lost 1; 7 hlt 1; ");
}

#define exits_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		exits_test(reasons_have_the_names_of_their_vendor),
		exits_test(threads_are_paired_across_cpus),
		exits_test(no_pair_spans_a_gap_that_is_reported_late),
		exits_test(no_pair_spans_the_end_of_a_full_ring),
	};

	return cmocka_run_group_tests_name("exits", tests, NULL, NULL);
}
