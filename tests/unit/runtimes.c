// SPDX-License-Identifier: GPL-2.0-or-later
/* The limits on the memory for generated and interpreted code. */
#include "tests/unit/support.h"

#include "daemon/machine/scripts.h"
#include "daemon/python/plan.h"
#include "daemon/runtimes/generated_code.h"

static void describe_code(struct scripts *scripts, uint64_t id, int file, int64_t time)
{
	struct python_code code = { id, 1, { 1000, 1 }, { 8, 1 }, 0 };
	_cleanup_vec_ buffer description = {};

	buffer_append(&description, &code, sizeof(code));
	buffer_printf(&description, "%01000d%05d.py", (int)id, file);
	scripts_add(scripts, buffer_cursor(&description), time);
}

/* Each file has one function that goes on running, and many that run only once. */
static void python_code_that_is_forgotten_takes_no_memory(void **state _unused_)
{
	_cleanup_(scripts_deinit) struct scripts scripts = {};
	size_t before = memory_in_use();
	struct place place;
	uint64_t id = 1000;

	for (int round = 1; round <= 100; round++) {
		int64_t time = (int64_t)round << SCRIPT_PERIOD_BITS;

		for (int file = 1; file <= round; file++)
			describe_code(&scripts, file, file, time);
		for (int i = 0; i < 1000; i++)
			describe_code(&scripts, id++, round, time);
		scripts_trim(&scripts, time);
	}
	/* Kept for good, the names would take 100 MiB. */
	assert_true(memory_in_use() < before + 40 * MIB);
	assert_true(scripts_find(&scripts, (struct script_frame){ 2, -1 }, &place));
	assert_string_equal(place.image->identity->path, "00002.py");
	assert_string_equal(place.symbol->name + 997, "002");
}

/* Samples new addresses in ever more processes. Returns whether the limit allowed the first. */
static bool sample_generated_code(struct machine *machine, uint64_t count)
{
	struct place place = {};
	bool has_room = false;

	for (uint64_t i = 0; i < count && place.unnamed != UNNAMED_AMBIGUOUS; i++) {
		struct site site = { .machine = machine,
				     .process = tasks_process(&machine->tasks,
							      INT32_MAX - (int32_t)(i >> 16)) };

		assert_null(generated_place(&site, i, &place));
		has_room |= place.unnamed != UNNAMED_AMBIGUOUS;
	}
	return has_room;
}

static void each_lane_has_its_own_memory_for_generated_code(void **state _unused_)
{
	struct origin origin = { .imported.same_host = true };
	struct machine *machines[2];
	struct notes notes = {};
	struct loader *loader;

	assert_ok(loader_create(&(struct finder){ .root = "" }, true, &loader));
	for (unsigned int i = 0; i < 2; i++) {
		assert_ok(machine_create(&origin, loader, &notes, &machines[i]));
		machine_set_lane(machines[i], i, 2);
	}
	assert_true(sample_generated_code(machines[0], UINT64_MAX));
	assert_true(sample_generated_code(machines[1], 1));
	array_for_each(machine, machines)
		machine_put(*machine);
	loader_destroy(loader);
	notes_deinit(&notes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(python_code_that_is_forgotten_takes_no_memory),
		cmocka_unit_test(each_lane_has_its_own_memory_for_generated_code),
	};

	return cmocka_run_group_tests_name("runtimes", tests, NULL, NULL);
}
