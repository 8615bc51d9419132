// SPDX-License-Identifier: GPL-2.0-or-later
/* The freestanding code: the ring, and the Intel driver against the register model. */
#include "tests/unit/support.h"

#include "daemon/events/counters.h"
#include "kmod/intel/pmu.h"
#include "kmod/ring.h"
#include "sim/intel_model.h"

#define CYCLES 0x003c
#define INSTRUCTIONS 0x00c0
#define LOAD_MISSES 0x01cb
#define FIXED(n) (INTEL_FIRST_FIXED + (n))
#define NO_LIMIT UINT32_MAX
#define SEED 1

/* Each starts with a model of that design that is as new. */
#define for_each_design(design)                                             \
	for (const struct intel_model_design *design = intel_model_designs; \
	     (design)->name && (use_design(design), true); (design)++)

static struct intel_model model;
static uint32_t leaf_a[4]; /* replaces the model's, if it is set */
static bool forgets_writes;
static unsigned int samples[INTEL_MAX_EVENTS], throttles;

static void run_cpuid(uint32_t leaf, uint32_t registers[4])
{
	intel_model_cpuid(&model, leaf, registers);
	if (leaf == 0xa && leaf_a[3])
		memcpy(registers, leaf_a, sizeof(leaf_a));
}

static bool read_register(uint32_t msr, uint64_t *ret)
{
	return intel_model_read(&model, msr, ret);
}

static bool write_register(uint32_t msr, uint64_t value)
{
	return forgets_writes || intel_model_write(&model, msr, value);
}

static uint32_t read_lvt(void)
{
	return model.lvt;
}

static void write_lvt(uint32_t value)
{
	intel_model_write_lvt(&model, value);
}

static const struct intel_access to_model = { run_cpuid, read_register, write_register, read_lvt,
					      write_lvt };

static int reset(void **state _unused_)
{
	intel_model_reset(&model, intel_model_designs);
	memset(samples, 0, sizeof(samples));
	memset(leaf_a, 0, sizeof(leaf_a));
	forgets_writes = false;
	throttles = 0;
	return 0;
}

static void use_design(const struct intel_model_design *design)
{
	reset(NULL);
	intel_model_reset(&model, design);
}

static struct intel_features identify(void)
{
	struct intel_features features;

	assert_int_equal(intel_identify(run_cpuid, &features), INTEL_OK);
	return features;
}

static void take_sample(unsigned int event, bool throttled, void *data _unused_)
{
	samples[event]++;
	throttles += throttled;
}

static void run_for(struct intel_pmu *pmu, unsigned int steps, bool in_kernel)
{
	static const uint16_t events[] = { CYCLES, INSTRUCTIONS, INTEL_REFERENCE_CYCLES,
					   LOAD_MISSES };

	while (steps--) {
		bool nmi = false;

		array_for_each(event, events)
			nmi |= intel_model_count(&model, *event, in_kernel, 7);
		if (nmi)
			assert_true(intel_pmu_interrupt(pmu, take_sample, NULL) > 0);
	}
}

static void start(struct intel_pmu *pmu, const struct intel_event *events, unsigned int count,
		  uint32_t budget)
{
	assert_int_equal(intel_pmu_init(pmu, &to_model, events, count, SEED), INTEL_OK);
	assert_int_equal(intel_pmu_start(pmu, budget), INTEL_OK);
}

static void all_five_counters_sample_and_everything_is_restored(void **state _unused_)
{
	static const struct intel_event events[] = {
		{ INSTRUCTIONS, 1000, FIXED(0), true, true, false },
		{ CYCLES, 1000, FIXED(1), true, false, false },
		{ INTEL_REFERENCE_CYCLES, 101, FIXED(2), false, true, false },
		{ LOAD_MISSES, 997, 0, true, false, false },
		{ CYCLES, 500, 1, false, true, false },
	};
	const uint64_t counted[] = { 700000, 490000, 210000, 490000, 210000 };
	struct intel_pmu pmu;

	model.counters[0] = 1234;
	model.fixed_counters[1] = 0x1234567890;
	model.selects[1] = 0x1234;
	struct intel_model before = model;

	start(&pmu, events, ARRAY_SIZE(events), NO_LIMIT);
	assert_int_equal(model.fixed_control, 0x9ab);
	assert_int_equal(model.selects[0], 0x5101cb);
	assert_int_equal(model.selects[1], 0x52003c);
	run_for(&pmu, 70000, false);
	run_for(&pmu, 30000, true);
	intel_pmu_stop(&pmu);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		assert_int_equal(pmu.totals[i], counted[i]);
		assert_int_equal(samples[i], counted[i] / events[i].period);
	}
	assert_memory_equal(&model, &before, sizeof(model));
}

/* Gives the events their counters as ovprof does, and has each of them occur 7,000 times. */
static void sample_exactly(const uint16_t *configs, unsigned int count, uint32_t period,
			   bool varied)
{
	const struct intel_features features = identify();
	const struct intel_model before = model;
	struct intel_event events[INTEL_MAX_EVENTS];
	uint64_t allowed[INTEL_MAX_EVENTS];
	uint8_t counters[INTEL_MAX_EVENTS];
	struct intel_pmu pmu;

	for (unsigned int i = 0; i < count; i++)
		allowed[i] = intel_counters_for(&features, configs[i]);
	assert_int_equal(intel_assign(allowed, count, counters), 0);
	for (unsigned int i = 0; i < count; i++)
		events[i] = (struct intel_event){
			configs[i],  intel_usable_period(&features, configs[i], period),
			counters[i], true,
			true,	     varied
		};
	start(&pmu, events, count, NO_LIMIT);
	for (unsigned int step = 0; step < 1000 * count; step++) {
		if (intel_model_count(&model, configs[step % count], false, 7))
			assert_int_equal(intel_pmu_interrupt(&pmu, take_sample, NULL), 1);
	}
	intel_pmu_stop(&pmu);
	for (unsigned int i = 0; i < count; i++) {
		if (pmu.totals[i] != 7000 || !samples[i] || model.violations)
			fail_msg("%s: event %#x counted %d in %u samples, with %u violations",
				 model.design->name, configs[i], (int)pmu.totals[i], samples[i],
				 model.violations);
	}
	assert_memory_equal(&model, &before, INTEL_MODEL_REGISTERS_SIZE);
	assert_int_equal(model.faults, 0);
}

static void every_event_has_just_the_counters_that_count_it(void **state _unused_)
{
	for_each_design(design)
	{
		const struct intel_features features = identify();
		const struct intel_model_design *other_core =
			design->traits & INTEL_MODEL_E_CORE   ? design - 1 :
			design[1].traits & INTEL_MODEL_E_CORE ? design + 1 :
								design;

		for (uint32_t event = 0; event <= UINT16_MAX; event++) {
			uint32_t ours = intel_counters_for(&features, event);
			uint32_t able = intel_model_counters(design, event) &
					intel_model_counters(other_core, event);

			if ((design->traits & INTEL_MODEL_LEAKS) && (event & 0xfc) == 0xd0)
				able = 0;
			if (ours != able)
				fail_msg("%s: event %#x has %#x, not %#x", design->name, event,
					 ours, able);
		}
	}
}

static void every_design_samples_on_all_counters_and_unmasks_in_its_order(void **state _unused_)
{
	/* Those that nothing constrains come first, so they have to make way for the others. */
	static const uint16_t events[] = { CYCLES, INSTRUCTIONS, 0x00c4, 0x0148, 0x04a3,
					   0x04a4, 0x00c5,	 0x412e, 0x4f2e, 0x01c2 };

	for_each_design(design)
	{
		unsigned int count = 2 + design->nr_general;

		sample_exactly(events, count, 100, false);
		for (unsigned int i = 0; i < count; i++)
			assert_int_equal(samples[i], 70);
	}
}

static void no_counter_is_loaded_with_a_period_that_an_erratum_forbids(void **state _unused_)
{
	for (uint32_t period = 1; period < 300; period += 33) {
		for_each_design(design)
		{
			sample_exactly((uint16_t[]){ CYCLES, 0x01c0, 0x00c4 }, 3, period, false);
			sample_exactly((uint16_t[]){ CYCLES, 0x01c0, 0x00c4 }, 3, period, true);
		}
	}
}

/* Samples a loop of 1,000 cycles in parts of 500, 300 and 200. Returns the largest error, in
 * points. */
static double error_in_frame_loop(uint32_t period, bool varied)
{
	static const unsigned int parts[] = { 500, 300, 200 }, step = 100;
	uint64_t weights[ARRAY_SIZE(parts)] = {}, cycles = 0, sum = 0;
	struct intel_pmu pmu;
	double error = 0;

	reset(NULL);
	start(&pmu, &(struct intel_event){ CYCLES, period, FIXED(1), true, true, varied }, 1,
	      NO_LIMIT);
	while (samples[0] < 20000) {
		size_t part = (cycles % 1000 >= parts[0]) + (cycles % 1000 >= parts[0] + parts[1]);

		cycles += step;
		if (!intel_model_count(&model, CYCLES, false, step))
			continue;
		assert_int_equal(intel_pmu_interrupt(&pmu, take_sample, NULL), 1);
		weights[part] += pmu.weights[0];
		sum += pmu.weights[0];
	}
	intel_pmu_stop(&pmu);
	assert_int_equal(sum, cycles);
	assert_in_range(sum / samples[0], period - period / 50, period + period / 50);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		error = MAX(error, __builtin_fabs(percent_of(weights[i], sum) - parts[i] / 10.0));
	return error;
}

static void no_loop_locks_on_to_a_varied_period(void **state _unused_)
{
	static const uint32_t periods[] = { 250, 500, 997, 1000, 2000, 3000, 10000 };

	assert_true(error_in_frame_loop(1000, false) > 49);
	array_for_each(period, periods)
		assert_true(error_in_frame_loop(*period, true) < 2);
}

static void a_varied_period_fits_its_counter(void **state _unused_)
{
	struct intel_pmu pmu;

	start(&pmu, &(struct intel_event){ CYCLES, INTEL_MAX_PERIOD, 0, true, true, true }, 1,
	      NO_LIMIT);
	while (samples[0] < 100) {
		if (intel_model_count(&model, CYCLES, false, 1 << 20))
			intel_pmu_interrupt(&pmu, take_sample, NULL);
	}
	intel_pmu_stop(&pmu);
	assert_int_equal(pmu.sampled[0], pmu.totals[0]);
	assert_int_equal(model.faults + model.violations, 0);
}

static void the_model_notices_each_wrong_order(void **state _unused_)
{
	for_each_design(design)
	{
		for (int order = INTEL_UNMASK_FIRST; order <= INTEL_UNMASK_LAST; order++) {
			struct intel_pmu pmu;

			use_design(design);
			start(&pmu, &(struct intel_event){ CYCLES, 70, 0, true, true, false }, 1,
			      NO_LIMIT);
			bool is_right = order == (int)pmu.quirks.unmask;

			pmu.quirks.unmask = order;
			run_for(&pmu, 100, false);
			assert_int_equal(model.violations, is_right ? 0 : 10);
		}
	}
}

static void an_unknown_model_has_only_its_architectural_events(void **state _unused_)
{
	static const struct intel_model_design future = {
		"future", 0xf00ff0, 7, 8, 48, 'e', "", 0
	};

	use_design(&future);
	const struct intel_features features = identify();

	assert_int_equal(features.family, 30);
	assert_int_equal(intel_refusal_of(&features, 0x01d1), INTEL_UNKNOWN_CONSTRAINTS);
	assert_int_equal(intel_counters_for(&features, 0x01d1), 0);
	sample_exactly((uint16_t[]){ CYCLES, INTEL_REFERENCE_CYCLES, 0x412e, 0x00c5 }, 4, 100,
		       false);
}

static void an_nmi_that_is_not_ours_is_passed_on(void **state _unused_)
{
	for_each_design(design)
	{
		struct intel_pmu pmu;

		start(&pmu, &(struct intel_event){ CYCLES, INTEL_MAX_PERIOD, 0, true, true, false },
		      1, NO_LIMIT);
		model.global_status = BIT(1) | BIT(63);
		model.lvt |= INTEL_LVT_MASKED;
		assert_int_equal(intel_pmu_interrupt(&pmu, take_sample, NULL), 0);
		assert_int_equal(model.global_status, BIT(1) | BIT(63));
		assert_int_equal(model.lvt, 0x400);
		assert_int_equal(model.global_control, 1);
	}
}

static void a_short_period_is_throttled(void **state _unused_)
{
	for_each_design(design)
	{
		struct intel_pmu pmu;

		start(&pmu, &(struct intel_event){ CYCLES, 32, 0, true, true, false }, 1, 10);
		run_for(&pmu, 1000, false);
		assert_true(samples[0] == 10 && throttles == 1);
		intel_pmu_refill(&pmu, 10);
		run_for(&pmu, 1000, false);
		assert_true(samples[0] == 20 && throttles == 2);
		assert_int_equal(model.violations, 0);
	}
}

static void what_cannot_work_is_refused(void **state _unused_)
{
	static const struct intel_event invalid[] = {
		{ CYCLES, 100, 2, true, true, false },
		{ CYCLES, 100, FIXED(0), true, true, false },
		{ CYCLES, 0, 0, true, true, false },
		{ CYCLES, 1u << 31, 0, true, true, false },
		{ CYCLES, 100, 0, false, false, false },
		{ CYCLES | BIT(21), 100, 0, true, true, false },
		{ LOAD_MISSES, 100, 1, true, true, false },
		{ INTEL_REFERENCE_CYCLES, 100, 0, true, true, false },
	};
	const struct intel_event good = { CYCLES, 100, 0, true, true, false };
	struct intel_pmu pmu;

	array_for_each(event, invalid)
		assert_int_equal(intel_pmu_init(&pmu, &to_model, event, 1, SEED), INTEL_INVALID);
	forgets_writes = true;
	assert_int_equal(intel_pmu_init(&pmu, &to_model, &good, 1, SEED), INTEL_OK);
	assert_int_equal(intel_pmu_start(&pmu, NO_LIMIT), INTEL_NOT_WORKING);
	model.selects[1] = 0x53003c;
	assert_int_equal(intel_pmu_init(&pmu, &to_model, &good, 1, SEED), INTEL_IN_USE);
	assert_int_equal(model.faults, 0);
}

static void the_model_faults_on_reserved_bits(void **state _unused_)
{
	assert_false(write_register(0x38d, 4) || write_register(0x3bd, 0) ||
		     write_register(0x38e, 0) || write_register(0x309, BIT(40)) ||
		     write_register(0x186, BIT(21)) || write_register(0x38f, 4));
	assert_int_equal(model.faults, 6);
}

static void cpuid_is_decoded(void **state _unused_)
{
	struct intel_features f;

	memcpy(leaf_a, (uint32_t[]){ 0x06300404, 0x04, 0, 0x603 }, sizeof(leaf_a));
	assert_int_equal(intel_identify(run_cpuid, &f), INTEL_OK);
	assert_memory_equal(&f, (&(struct intel_features){ 4, 4, 48, 3, 48, 0x3b, 6, 15 }),
			    sizeof(f));
	assert_int_equal(intel_counters_for(&f, 0x013c), 0);
	leaf_a[0] = 0x07280201;
	assert_int_equal(intel_identify(run_cpuid, &f), INTEL_TOO_OLD);
	leaf_a[0] = 0;
	assert_int_equal(intel_identify(run_cpuid, &f), INTEL_NO_PMU);
}

static void constraints_are_solved_or_the_clash_is_found(void **state _unused_)
{
	uint8_t counters[4];

	assert_int_equal(intel_assign((uint64_t[]){ 3, 2, 3 | BIT(FIXED(1)) }, 3, counters), 0);
	assert_memory_equal(counters, ((uint8_t[]){ 0, 1, FIXED(1) }), 3);
	assert_int_equal(intel_assign((uint64_t[]){ 1, BIT(FIXED(0)), 2, 1 }, 4, counters),
			 BIT(0) | BIT(3));
}

static void ovprof_events_shows_the_counters_that_the_driver_has(void **state _unused_)
{
	unsigned int compared = 0;

	for_each_design(design)
	{
		struct intel_features ours = identify(), shown;
		struct event_catalog catalog;

		if (failed(event_catalog_init(&catalog, design->name)))
			continue;
		assert_int_equal(counters_identify(&catalog, &shown), INTEL_OK);
		for (uint32_t event = 0; event <= UINT16_MAX; event++)
			assert_int_equal(intel_counters_for(&shown, event),
					 intel_counters_for(&ours, event));
		compared++;
	}
	assert_true(compared >= 9);
}

static void on_a_hybrid_cpu_an_event_takes_one_counter_on_all_cores(void **state _unused_)
{
	const struct event_catalog catalog = { .pmu_directory = "pmus", .is_intel = true };
	const struct intel_features alder_lake = { 5, 6, 48, 3, 48, 0x7f, 6, 0x97 };
	_cleanup_events_ event_list events = {};
	uint8_t counters[MAX_EVENTS];

	put_file("pmus/cpu_atom/type", "10\n");
	put_file("pmus/cpu_atom/cpus", "4-7\n");
	put_file("pmus/cpu_core/type", "4\n");
	put_file("pmus/cpu_core/cpus", "0-3\n");
	assert_ok(
		events_parse(&catalog, "cycles:u,branches,r04a4,cpu_core/instructions/", &events));
	counters_join_cores(&catalog, &events);
	assert_int_equal(events.len, 4);
	assert_string_equal(events.items[0].name, "cycles:u");
	assert_true(events.items[0].attr.exclude_kernel && !events.items[0].cpus);
	assert_non_null(events.items[3].cpus);
	assert_ok(counters_assign(&alder_lake, &events, counters));
	assert_memory_equal(counters, ((uint8_t[]){ FIXED(1), 1, 0 }), 3);
}

static void a_ring_counts_its_drops_and_distrusts_its_reader(void **state _unused_)
{
	struct ovprof_ring ring = {};
	struct ovprof_producer producer;
	uint64_t data[8] = {}, record[3] = { 1, 2, 3 };

	ovprof_producer_init(&producer, &ring, data, sizeof(data));
	producer.head = ring.tail = UINT32_MAX - 15;
	assert_true(ovprof_ring_write(&producer, record, 24) &&
		    ovprof_ring_write(&producer, record, 24));
	assert_memory_equal(data, ((uint64_t[]){ 3, 1, 2, 3, 0, 0, 1, 2 }), sizeof(data));
	assert_false(ovprof_ring_write(&producer, record, 24));
	ring = (struct ovprof_ring){ .size = 1 << 30, .head = 7, .tail = 1000 };
	assert_false(ovprof_ring_write(&producer, record, 24));
	assert_int_equal(ring.dropped, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(all_five_counters_sample_and_everything_is_restored, reset),
		cmocka_unit_test(every_event_has_just_the_counters_that_count_it),
		cmocka_unit_test(every_design_samples_on_all_counters_and_unmasks_in_its_order),
		cmocka_unit_test(no_loop_locks_on_to_a_varied_period),
		cmocka_unit_test_setup(a_varied_period_fits_its_counter, reset),
		cmocka_unit_test(no_counter_is_loaded_with_a_period_that_an_erratum_forbids),
		cmocka_unit_test(the_model_notices_each_wrong_order),
		cmocka_unit_test(an_unknown_model_has_only_its_architectural_events),
		cmocka_unit_test(an_nmi_that_is_not_ours_is_passed_on),
		cmocka_unit_test(a_short_period_is_throttled),
		cmocka_unit_test_setup(what_cannot_work_is_refused, reset),
		cmocka_unit_test_setup(the_model_faults_on_reserved_bits, reset),
		cmocka_unit_test_setup(cpuid_is_decoded, reset),
		cmocka_unit_test(constraints_are_solved_or_the_clash_is_found),
		cmocka_unit_test(ovprof_events_shows_the_counters_that_the_driver_has),
		cmocka_unit_test(on_a_hybrid_cpu_an_event_takes_one_counter_on_all_cores),
		cmocka_unit_test(a_ring_counts_its_drops_and_distrusts_its_reader),
	};

	return cmocka_run_group_tests_name("kmod", tests, enter_scratch_directory,
					   leave_scratch_directory);
}
