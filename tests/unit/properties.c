// SPDX-License-Identifier: GPL-2.0-or-later
/* What must hold of any recording, tried on random ones. The seeds are fixed. */
#include "tests/unit/fixture.h"

#include "daemon/machine/address_space.h"
#include "store/write/merge.h"

#define ROUNDS 12
#define SECONDS 700 /* three segments */

static const char *const keys[] = { "symbol", "image",	"address", "process", "pid",
				    "thread", "cgroup", "cpu",	   "event",   "domain",
				    "vcpu",   "mode",	"session", "host",    "time" };

static const char *const terms[] = { "cpu:0,2-3",   "mode:user", "process:p[12]",  "image:/1*",
				     "symbol:k*",   "event:a",	 "domain:host",	   "tid:2-5",
				     "cgroup:/one", "vcpu:1",	 "time:100s..650s" };

struct sums {
	uint64_t samples, weight;
};

static void random_sample(struct fixture *fixture, uint64_t *seed, struct sums *made)
{
	uint64_t chain[] = { 0, 0x1000 + next_random(seed) % 8, 0x1000 + next_random(seed) % 4 };
	bool in_kernel = next_random(seed) % 3 == 0, in_guest = next_random(seed) % 9 == 0;
	int32_t pid = 1 + (int32_t)(next_random(seed) % 6);
	struct sample_record sample = {
		.event = next_random(seed) % 2,
		.cpu = (int32_t)(next_random(seed) % 6) - 1,
		.pid = pid,
		.tid = pid,
		.mode = in_kernel ? MODE_KERNEL : MODE_USER,
		.guest = in_guest,
		.has_vcpu = in_guest,
		.domain = 1,
		.vcpu = pid % 2,
		.cgroup = next_random(seed) % 3,
		.weight = 1 + next_random(seed) % 1000,
		.address = (in_kernel ? KERNEL : 0xff0) + next_random(seed) % 64,
		.user_chain = cursor_native(chain, sizeof(*chain) * (next_random(seed) % 4)),
	};

	fixture->time += next_random(seed) % NS_PER_S;
	emit(fixture->sink, RECORD_SAMPLE, fixture->time, .sample = &sample);
	made->samples++;
	made->weight += sample.weight;
}

static struct sums record_at_random(struct fixture *fixture, uint64_t seed)
{
	static const char *const names[] = { "p1", "p2", "p3" }, *const paths[] = { "/1", "/10",
										    "/2" };
	struct sums made = {};

	emit(fixture->sink, RECORD_CGROUP, fixture->time,
	     .cgroup = &(struct cgroup_record){ 1, "/one/a" });
	emit(fixture->sink, RECORD_DOMAIN, fixture->time,
	     .domain = &(struct domain_record){ DOMAIN_OF_XEN, 1, "guest1", NULL });
	emit(fixture->sink, RECORD_KERNEL_CODE, fixture->time,
	     .kernel_code = &(struct kernel_code_record){ KERNEL_FUNCTION, false, KERNEL,
							  KERNEL + 32, .name = "kernel" });
	while (fixture->time < START + SECONDS * NS_PER_S) {
		int32_t pid = 1 + (int32_t)(next_random(&seed) % 6);

		task(fixture, TASK_EXEC, pid, 0, names[next_random(&seed) % 3]);
		map(fixture, pid, 0x1000, 0x2000, paths[next_random(&seed) % 3]);
		for (int i = 0; i < 20; i++)
			random_sample(fixture, &seed, &made);
	}
	finish(fixture);
	return made;
}

static struct sums sum_of(const char *path, const char *spec, struct query query)
{
	_cleanup_(notes_deinit) struct notes notes = {};
	_cleanup_(profile_close) struct profile profile = {};
	_cleanup_result_ struct result result = {};
	struct sums sums = {};

	query.interval = 7 * NS_PER_S;
	assert_ok(profile_open(&profile, &(struct input_options){ .input = path },
			       &(word_list){ &spec, 1, 1 }, &notes));
	assert_ok(query_run(&profile, &query, &result));
	vec_for_each(row, &result.rows)
		sums = (struct sums){ sums.samples + row->samples, sums.weight + row->weight };
	return sums;
}

static struct query random_grouping(uint64_t *seed)
{
	struct columns columns = {};

	for (uint32_t left = 1 + next_random(seed) % 3; left; left--)
		assert_ok(columns_parse(keys[next_random(seed) % ARRAY_SIZE(keys)], &columns));
	return (struct query){ .by = columns.mask, .by_stack = next_random(seed) % 4 == 0 };
}

static void assert_adds_up(struct sums a, struct sums b, struct sums whole)
{
	assert_int_equal(a.samples + b.samples, whole.samples);
	assert_int_equal(a.weight + b.weight, whole.weight);
}

static void any_grouping_sums_to_the_total(void **state)
{
	struct sums made = record_at_random(*state, 1);
	uint64_t seed = 1;

	for (int i = 0; i < 4 * ROUNDS; i++)
		assert_adds_up(sum_of(NULL, "", random_grouping(&seed)), (struct sums){}, made);
}

static void a_term_and_its_exclusion_partition_it(void **state)
{
	struct sums made = record_at_random(*state, 2);
	uint64_t seed = 2;

	array_for_each(term, terms) {
		int tag = (int)strcspn(*term, ":");
		_cleanup_free_ char *opposite =
			xasprintf("%.*s-exclude%s", tag, *term, *term + tag);
		struct sums some = sum_of(NULL, *term, random_grouping(&seed));

		assert_in_range(some.samples, 1, made.samples - 1);
		assert_adds_up(some, sum_of(NULL, opposite, random_grouping(&seed)), made);
	}
}

/* Asking for squares makes a query read the samples, where it would otherwise take the totals. */
static void totals_equal_the_timeline(void **state)
{
	uint64_t seed = 3;

	record_at_random(*state, seed);
	for (size_t i = 0; i < ROUNDS + ARRAY_SIZE(terms); i++) {
		_cleanup_free_ char *window = xasprintf("time:%us..%us", next_random(&seed) % 300,
							300 + next_random(&seed) % SECONDS);
		const char *spec = i < ARRAY_SIZE(terms) ? terms[i] : window;

		assert_adds_up(sum_of(NULL, spec, (struct query){}), (struct sums){},
			       sum_of(NULL, spec, (struct query){ .needs_squares = true }));
	}
}

static void merge_adds(void **state)
{
	struct merge_input inputs[2] = {};
	struct store_writer *store;
	uint64_t seed = 4;

	record_at_random(*state, 4);
	tear_down(state);
	assert_int_equal(rename(DEFAULT_RECORDING, "first.db"), 0);
	set_up(state);
	record_at_random(*state, 5);
	assert_ok(recording_open("first.db", &inputs[0].recording));
	assert_ok(recording_open(DEFAULT_RECORDING, &inputs[1].recording));
	assert_ok(store_writer_create("merged.db", -1, -1, &store));
	assert_ok(merge_recordings(inputs, ARRAY_SIZE(inputs), store));
	assert_ok(store_prepare_to_publish(store) ?: store_publish(store));
	store_writer_destroy(store);
	array_for_each(input, inputs)
		recording_close(input->recording);
	array_for_each(term, terms)
		assert_adds_up(sum_of("first.db", *term, random_grouping(&seed)),
			       sum_of(NULL, *term, random_grouping(&seed)),
			       sum_of("merged.db", *term, random_grouping(&seed)));
}

#define ADDRESSES 4000

/* @offsets has the offset that each address is mapped to, or 0. */
static void assert_maps(const struct address_space *space, uint64_t version,
			const uint64_t *offsets)
{
	for (uint64_t at = 0; at < ADDRESSES; at++) {
		const struct mapping *mapping = address_space_find(space, at, version);

		assert_int_equal(mapping ? mapping->offset + (at - mapping->start) : 0,
				 offsets[at]);
	}
}

static void change_at_random(struct address_space *space, uint64_t *offsets, uint64_t *seed)
{
	uint64_t size = 1 + next_random(seed) % (next_random(seed) % 500 ? 4 : ADDRESSES / 4);
	uint64_t start = next_random(seed) % (ADDRESSES - size + 1);
	uint64_t offset = next_random(seed) % 5 ? 1 + next_random(seed) % 1000000 : 0;

	if (offset)
		address_space_map(space, (struct mapping){ start, start + size, .offset = offset });
	else
		address_space_unmap(space, start, start + size);
	for (uint64_t i = 0; i < size; i++)
		offsets[start + i] = offset ? offset + i : 0;
}

static void an_address_space_agrees_with_a_table_of_addresses(void **state _unused_)
{
	_cleanup_(address_space_deinit) struct address_space space = {};
	uint64_t now[ADDRESSES] = {}, before[ADDRESSES], seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		_cleanup_(address_space_deinit) struct address_space copy = {};
		uint64_t pinned = address_space_pin(&space);
		size_t count = 0;

		memcpy(before, now, sizeof(now));
		for (int i = 0; i < 1000; i++)
			change_at_random(&space, now, &seed);
		assert_maps(&space, CURRENT_VERSION, now);
		assert_maps(&space, pinned, before);
		address_space_unpin(&space);
		address_space_copy(&copy, &space);
		assert_maps(&copy, CURRENT_VERSION, now);
		for_each_mapping(mapping, &copy)
			count++;
		assert_int_equal(count, space.count);
	}
	assert_true(space.blocks.len > 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fixture_test(any_grouping_sums_to_the_total),
		fixture_test(a_term_and_its_exclusion_partition_it),
		fixture_test(totals_equal_the_timeline),
		fixture_test(merge_adds),
		cmocka_unit_test(an_address_space_agrees_with_a_table_of_addresses),
	};
	void *directory;

	if (enter_scratch_directory(&directory) != 0)
		return 1;
	int failures = cmocka_run_group_tests_name("properties", tests, NULL, NULL);

	return leave_scratch_directory(&directory) ?: failures;
}
