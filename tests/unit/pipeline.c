// SPDX-License-Identifier: GPL-2.0-or-later
/* Made-up records, through the pipeline and the store, and back out of a query. */
#include "tests/unit/fixture.h"

#include "daemon/pipeline/lanes.h"
#include "daemon/stream/record_log.h"

#define XEN UINT64_C(0xffff82d040200000)

static void hit(struct fixture *fixture, int32_t pid, uint64_t address)
{
	struct sample_record sample = {
		.pid = pid, .tid = pid, .mode = MODE_USER, .weight = 1, .address = address
	};

	emit(fixture->sink, RECORD_SAMPLE, ++fixture->time, .sample = &sample);
}

/* The rows as text, such as "x /a 2; y /b 1". */
static void assert_rows(struct fixture *fixture, const char *keys, const char *spec,
			const char *expected)
{
	_cleanup_result_ struct result result = {};
	_cleanup_vec_ buffer text = {};
	struct columns columns = {};
	char space[24];

	profile_close(&fixture->profile);
	assert_ok(profile_open(&fixture->profile, &(struct input_options){},
			       &(word_list){ &spec, 1, 1 }, &fixture->notes));
	assert_ok(columns_parse(keys, &columns));
	assert_ok(query_run(&fixture->profile, &(struct query){ .by = columns.mask }, &result));
	vec_for_each(row, &result.rows) {
		buffer_join(&text, "; ", "");
		for (size_t i = 0; i < columns.count; i++)
			buffer_printf(
				&text, "%s ",
				field_text(&fixture->profile.strings, &row->facts, columns.list[i], space) ?:
					"?");
		buffer_printf(&text, "%llu", (unsigned long long)row->samples);
	}
	assert_string_equal(buffer_string(&text), expected);
}

static void maps_follow_fork_exec_and_pid_reuse(void **state)
{
	struct fixture *fixture = *state;

	task(fixture, TASK_EXEC, 1, 0, "old");
	map(fixture, 1, 0x1000, 0x4000, "/old");
	task(fixture, TASK_FORK, 2, 1, NULL);
	task(fixture, TASK_EXEC, 1, 0, "new");
	hit(fixture, 1, 0x1000);
	map(fixture, 1, 0x1000, 0x4000, "/new");
	map(fixture, 1, 0x2000, 0x3000, "/middle");
	hit(fixture, 1, 0x2000);
	hit(fixture, 1, 0x3004);
	hit(fixture, 2, 0x2008);
	task(fixture, TASK_EXIT, 2, 1, NULL);
	task(fixture, TASK_FORK, 2, 1, NULL);
	hit(fixture, 2, 0x2000);
	finish(fixture);
	assert_rows(
		fixture, "pid,image", "",
		"new 1 /middle 1; new 1 /new 1; new 1 [unknown] 1; new 2 /middle 1; old 2 /old 1");
	assert_rows(fixture, "address", "image:new", "host /new ? 0x2004 1");
}

static void a_fork_takes_no_maps_that_are_newer_than_itself(void **state)
{
	struct fixture *fixture = *state;
	int64_t forked = ++fixture->time;

	map(fixture, 1, 0x1000, 0x2000, "/parent-later");
	map(fixture, 3, 0x1000, 0x2000, "/own");
	for (int32_t pid = 2; pid <= 3; pid++) {
		emit(fixture->sink, RECORD_TASK, forked,
		     .task = &(struct task_record){ TASK_FORK, pid, pid, 1, 1, NULL });
		hit(fixture, pid, 0x1000);
	}
	finish(fixture);
	assert_rows(fixture, "pid,image", "", "? 2 [unknown] 1; ? 3 /own 1");
}

static void no_map_is_trusted_between_a_loss_and_a_rescan(void **state)
{
	struct fixture *fixture = *state;

	map(fixture, 1, 0x1000, 0x2000, "/before");
	hit(fixture, 1, 0x1000);
	emit(fixture->sink, RECORD_LOSS, fixture->time,
	     .loss = &(struct loss){ .kind = LOSS_MAPS, .event = UNKNOWN, .count = 1 });
	hit(fixture, 1, 0x1000);
	emit(fixture->sink, RECORD_RESCAN_BEGIN, fixture->time, NULL);
	map(fixture, 1, 0x1000, 0x2000, "/after");
	emit(fixture->sink, RECORD_RESCAN_END, fixture->time + 2, NULL);
	hit(fixture, 1, 0x1000);
	hit(fixture, 1, 0x1000);
	finish(fixture);
	assert_rows(fixture, "image", "", "[unknown] 2; /after 1; /before 1");
}

static void a_guest_never_gets_a_name_of_the_host(void **state)
{
	struct fixture *fixture = *state;
	struct kernel_code_record code = { KERNEL_FUNCTION, false, KERNEL, KERNEL + 16,
					   .name = "bpf_prog_host" };
	struct sample_record sample = { .mode = MODE_KERNEL, .weight = 2, .address = KERNEL };

	emit(fixture->sink, RECORD_KERNEL_CODE, fixture->time, .kernel_code = &code);
	emit(fixture->sink, RECORD_SAMPLE, fixture->time, .sample = &sample);
	sample.guest = true;
	emit(fixture->sink, RECORD_SAMPLE, fixture->time, .sample = &sample);
	code.removed = true;
	sample.guest = false;
	emit(fixture->sink, RECORD_KERNEL_CODE, fixture->time, .kernel_code = &code);
	emit(fixture->sink, RECORD_SAMPLE, fixture->time, .sample = &sample);
	finish(fixture);
	assert_rows(fixture, "symbol", "",
		    "guest [guest] ? 1; host [bpf] bpf_prog_host 1; host [kernel] ? 1");
}

/* What perf_event gives in a dom0 with VPMU: no label for Xen's code, and no domain for a guest's.
 */
static void vpmu_samples_are_classified_by_address(void **state)
{
	static const struct {
		enum mode mode;
		bool guest;
		uint64_t address;
	} samples[] = {
		{ MODE_KERNEL, false, KERNEL }, { MODE_KERNEL, false, XEN },
		{ MODE_USER, false, XEN },	{ MODE_USER, false, XEN + 1 },
		{ MODE_KERNEL, true, KERNEL },	{ MODE_USER, true, KERNEL },
		{ MODE_USER, true, 0x1000 },	{ MODE_KERNEL, true, XEN },
	};
	struct kernel_code_record code = { KERNEL_FUNCTION, false, KERNEL, KERNEL + 16,
					   .name = "of_dom0" };
	struct fixture *fixture = *state;

	pipeline_destroy(fixture->pipeline);
	fixture->origin.under_xen = true;
	fixture->origin.arch = &arch_x86_64;
	start_pipeline(fixture);
	emit(fixture->sink, RECORD_KERNEL_CODE, fixture->time, .kernel_code = &code);
	task(fixture, TASK_EXEC, 7, 0, "qemu-dm");
	map(fixture, 7, 0x1000, 0x2000, "/of/dom0");
	array_for_each(sample, samples)
		emit(fixture->sink, RECORD_SAMPLE, ++fixture->time,
		     .sample = &(struct sample_record){ .pid = 7,
							.tid = 7,
							.mode = sample->mode,
							.guest = sample->guest,
							.weight = 1,
							.address = sample->address });
	finish(fixture);
	assert_rows(fixture, "domain,mode,symbol", "",
		    "host hypervisor xen ? 3; guest kernel [guest] ? 2; guest hypervisor xen ? 1; "
		    "guest user [guest] ? 1; host kernel [kernel] of_dom0 1");
}

static void guest_hit(struct fixture *fixture, int32_t domain, uint64_t address)
{
	emit(fixture->sink, RECORD_SAMPLE, ++fixture->time,
	     .sample = &(struct sample_record){ .cpu = UNKNOWN,
						.pid = UNKNOWN,
						.tid = UNKNOWN,
						.mode = MODE_KERNEL,
						.guest = domain != 0,
						.has_vcpu = true,
						.domain = domain,
						.vcpu = domain,
						.weight = 1,
						.address = address });
}

static void one_address_has_a_name_for_each_domain(void **state)
{
	static const char *const names[] = { "one", "two", "bare" };
	struct kernel_code_record code = { KERNEL_FUNCTION, false, KERNEL, KERNEL + 64,
					   .name = "of_host" };
	struct fixture *fixture = *state;

	pipeline_destroy(fixture->pipeline);
	for (int i = 0; i < 2; i++) {
		FILE *file = fopen(names[i], "w");

		assert_non_null(file);
		fprintf(file,
			"ffffffff81000000 T _stext\nffffffff81000010 T of_%s\nffffffff81000040 T _etext\n",
			names[i]);
		fclose(file);
		assert_ok(finder_add_guest_image(&fixture->finder, names[i], names[i]));
	}
	start_pipeline(fixture);
	emit(fixture->sink, RECORD_KERNEL_CODE, fixture->time, .kernel_code = &code);
	for (int32_t id = 0; id <= 3; id++) {
		if (id)
			emit(fixture->sink, RECORD_DOMAIN, fixture->time,
			     .domain = &(struct domain_record){ DOMAIN_OF_XEN, id, names[id - 1],
								NULL });
		guest_hit(fixture, id, KERNEL + 0x18);
	}
	/* Its text does not reach there, so the list is not of this boot. */
	guest_hit(fixture, 2, KERNEL + 0x200018);
	guest_hit(fixture, 2, KERNEL + 0x19);
	finish(fixture);
	assert_rows(
		fixture, "symbol", "",
		"two vmlinux ? 2; bare vmlinux ? 1; host [kernel] of_host 1; one vmlinux of_one 1; two vmlinux of_two 1");
	assert_rows(fixture, "domain,vcpu", "domain:1,bare", "bare 3 1; one 1 1");
}

#define VMM 7
#define BIOS 0xf0000

struct two_lanes {
	struct fixture *fixture;
	struct lanes *lanes;
	struct stream_groups groups;
	struct record_log rings[2];
	struct log_reader readers[2];
};

/* One drain, in which only @lane has a sample. */
static void vmm_hit(struct two_lanes *t, int lane, bool is_in_guest, uint64_t address)
{
	struct sample_record sample = { .cpu = lane,
					.pid = VMM,
					.tid = VMM,
					.mode = MODE_KERNEL,
					.guest = is_in_guest,
					.weight = 1,
					.address = address };
	int64_t now = ++t->fixture->time;

	record_log_add(&t->rings[lane], &(struct record){ RECORD_SAMPLE, now, { &sample } });
	t->groups.reader->drain(t->groups.reader, &(stream_list){}, now, lanes_sink(t->lanes));
	lanes_advance(t->lanes, now);
	record_log_deinit(&t->rings[lane]);
}

static void a_guest_or_a_reboot_that_one_lane_sees_holds_for_all(void **state)
{
	struct fixture *fixture = *state;
	struct two_lanes t = { .fixture = fixture };

	pipeline_destroy(take(fixture->pipeline));
	vec_extend_to(&t.groups.lists, 2);
	for (int i = 0; i < 2; i++) {
		log_reader_init(&t.readers[i], &t.rings[i]);
		vec_push(&t.groups.lists.items[i], &t.readers[i].stream);
	}
	fixture->finder.root = "";
	assert_ok(lanes_create(&(struct pipeline_options){ &fixture->origin, &fixture->finder,
							   .notes = &fixture->notes },
			       &t.groups, &t.lanes));
	assert_ok(lanes_start(t.lanes, fixture->store, START));
	fixture->sink = lanes_sink(t.lanes);
	task(fixture, TASK_EXEC, VMM, 0, "qemu");
	vmm_hit(&t, 1, true, KERNEL);
	vmm_hit(&t, 0, false, KERNEL);
	/* One lane has only the BIOS, and the other has only the kernels before and after it. */
	for (int i = 0; i < 3; i++)
		vmm_hit(&t, 0, true, BIOS);
	vmm_hit(&t, 1, true, KERNEL + 2 * MIB);
	assert_ok(lanes_finish(t.lanes, fixture->time));
	lanes_destroy(t.lanes);
	stream_groups_deinit(&t.groups);
	publish(fixture);
	assert_rows(fixture, "domain,mode", "cpu:0", "qemu-7 kernel 3; qemu-7 hypervisor 1");
	const struct recording *r = fixture->profile.recording;
	unsigned int boots = 0;

	vec_for_each(image, &r->images) {
		if (image->info.kind == IMAGE_KERNEL && image->domain != UNKNOWN)
			boots |= BIT(r->domains.items[image->domain].info.generation);
	}
	assert_int_equal(boots, BIT(0) | BIT(1));
}

/* Ten short processes a second, each with random stacks. */
static void run_for(struct fixture *fixture, int seconds, uint64_t *seed)
{
	for (int i = 0; i < 10 * seconds; i++) {
		int32_t pid = (int32_t)(fixture->time / NS_PER_MS);

		task(fixture, TASK_EXEC, pid, 0, i % 2 ? "odd" : "even");
		map(fixture, pid, 0x1000, 0x100000, i % 2 ? "/odd" : "/even");
		for (int n = 0; n < 10; n++) {
			uint64_t chain[] = { 0, 0x2000 + next_random(seed) % 0x1000,
					     0x2000 + next_random(seed) % 4 };
			struct sample_record sample = {
				n % 2,
				n % 4,
				pid,
				pid,
				MODE_USER,
				.weight = 1 + next_random(seed) % 100,
				.address = 0x1000 + next_random(seed) % 0xf0000,
				.user_chain = cursor_native(chain, sizeof(chain[0]) * (n % 4))
			};

			emit(fixture->sink, RECORD_SAMPLE, fixture->time, .sample = &sample);
			fixture->time += 10 * NS_PER_MS - (n == 9 ? 3 : 0);
		}
		task(fixture, TASK_EXIT, pid, 0, NULL);
	}
}

static void a_long_run_has_many_segments_and_flat_memory(void **state)
{
	struct fixture *fixture = *state;
	uint64_t seed = 3;

	run_for(fixture, 1500, &seed);
	size_t early = memory_in_use();

	run_for(fixture, 3000, &seed);
	/*
	 * Within a segment it varies by some 8 MiB. Kept for good, these samples would take 40
	 * more.
	 */
	assert_true(memory_in_use() < early + 12 * MIB);
	finish(fixture);
	assert_rows(fixture, "event", "", "a 225000; b 225000");
	assert_true(fixture->profile.recording->segments.len > 10);
	assert_rows(fixture, "event,cpu", "cpu:3", "b 3 90000");
	assert_rows(fixture, "event", "process:odd", "a 112500; b 112500");
	assert_rows(fixture, "event", "time:250s..950s", "a 35000; b 35000");
	assert_rows(fixture, "event", "time-exclude:250s..950s", "a 190000; b 190000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fixture_test(maps_follow_fork_exec_and_pid_reuse),
		fixture_test(a_fork_takes_no_maps_that_are_newer_than_itself),
		fixture_test(no_map_is_trusted_between_a_loss_and_a_rescan),
		fixture_test(a_guest_never_gets_a_name_of_the_host),
		fixture_test(vpmu_samples_are_classified_by_address),
		fixture_test(one_address_has_a_name_for_each_domain),
		fixture_test(a_guest_or_a_reboot_that_one_lane_sees_holds_for_all),
		fixture_test(a_long_run_has_many_segments_and_flat_memory),
	};
	void *directory;

	if (enter_scratch_directory(&directory) != 0)
		return 1;
	int failures = cmocka_run_group_tests_name("pipeline", tests, NULL, NULL);

	return leave_scratch_directory(&directory) ?: failures;
}
