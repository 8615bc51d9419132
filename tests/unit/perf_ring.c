// SPDX-License-Identifier: GPL-2.0-or-later
/* A real ring of this kernel's, with the test's own page faults as samples. */
#include "tests/unit/support.h"

#include <sched.h>
#include <sys/mman.h>

#include "daemon/sources/perf/counters.h"

#define FAULTS 2000

struct tally {
	struct sink sink;
	uint64_t samples, dropped;
};

static void count_record(struct sink *sink, const struct record *record)
{
	struct tally *tally = container_of(sink, struct tally, sink);

	tally->samples += record->type == RECORD_SAMPLE;
	tally->dropped += record->type == RECORD_LOSS ? record->loss->count : 0;
}

static void cause_faults(void)
{
	volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < FAULTS; i++) {
		*page = 1;
		madvise((void *)page, 1, MADV_DONTNEED);
	}
	munmap((void *)page, 1);
}

/* This is how ovprof learns of the last drops before Linux 6.0. */
static void a_provoked_record_brings_the_count_of_drops(void **state _unused_)
{
	struct perf_event_attr attr = perf_dummy_attr();
	_cleanup_(perf_decoder_deinit) struct perf_decoder decoder = {};
	_cleanup_(perf_counters_deinit) perf_counters counters = {};
	_cleanup_vec_ stream_list streams = {};
	struct tally tally = { { count_record }, 0, 0 };
	struct perf_ring ring;
	int cpu = sched_getcpu();
	cpu_set_t only;

	if (!perf_accepts(attr))
		skip();
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	assert_int_equal(sched_setaffinity(0, sizeof(only), &only), 0);
	assert_ok(perf_ring_init(&ring, &attr, 0, cpu, getpagesize(), &decoder));
	vec_push(&streams, &ring.stream);
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	attr.sample_period = attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.read_format = PERF_COUNTER_FORMAT;
	perf_decoder_add_layout(&decoder, &attr, 0);
	assert_ok(perf_counter_redirect(perf_counters_open(&counters, &attr, 0, cpu), &ring,
					&decoder, 0));
	perf_counters_start(&counters, 0);
	cause_faults();
	perf_counters_stop(&counters, -1);

	streams_drain(&streams, monotonic_now(), &tally.sink);
	assert_true(ring.was_full && !tally.dropped);
	perf_ring_provoke_record(&ring, attr.sample_type);
	streams_drain(&streams, monotonic_now(), &tally.sink);
	assert_true(tally.dropped > 0);
	assert_int_equal(tally.samples + tally.dropped, perf_counter_read(counters.items).value);
	perf_ring_deinit(&ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		a_provoked_record_brings_the_count_of_drops) };

	return cmocka_run_group_tests_name("perf_ring", tests, NULL, NULL);
}
