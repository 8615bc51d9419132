// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading processes, files and stacks from a guest's memory, on a model of one. */
#include "tests/unit/support.h"

#include <limits.h>

#include "config.h"
#include "daemon/introspect/memory.h"
#include "tests/guest/observer.h"
#include "tests/guest/structures.h"

#define PROGRAM 0x401000
#define PLUGIN 0x2001000
#define LIBRARY 0x3001000

struct fixture {
	struct model *model;
	struct observer *observer;
	struct model_file *first, *second, *library;
};

#define run(f, ...) model_run((f)->model, (const uint64_t[]){ __VA_ARGS__, 0 })
#define sample(f, ...) (run(f, __VA_ARGS__), observer_sample((f)->observer))
#define assert_drained(f, expected) assert_string_equal(observer_drain((f)->observer), expected)
#define assert_sample(f, expected, ...) (sample(f, __VA_ARGS__), assert_drained(f, expected))

#define IN_PROGRAM PROGRAM + MODEL_LEAF, PROGRAM + MODEL_CALLER, PROGRAM + MODEL_ROOT
#define IN_KERNEL MODEL_KERNEL + MODEL_CALLER, MODEL_KERNEL + MODEL_ROOT
#define THROUGH_PLUGIN LIBRARY + MODEL_LEAF, PLUGIN + MODEL_CALLER, PROGRAM + MODEL_ROOT
#define FIRST_STACK "first_leaf first_caller first_root whole"

static int set_up(void **state)
{
	*state = new0(struct fixture);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	if (f->observer)
		observer_destroy(take(f->observer));
	free(f->model);
	free(f);
	return 0;
}

static void observe(struct fixture *f, const struct symbol_options *symbols, bool with_stacks)
{
	struct finder finder;

#ifndef HAVE_BPF
	print_message("needs libbpf, to read BTF\n");
	skip();
#endif
	if (f->observer)
		observer_destroy(f->observer);
	assert_ok(finder_init(&finder, symbols, ELF_ACCESS_READ));
	f->observer = observer_create(f->model, &finder, with_stacks);
}

/* Process 7 runs the program `first`. */
static struct fixture *boot(void **state, struct model_options options)
{
	struct fixture *f = *state;

	if (f->observer)
		observer_destroy(take(f->observer));
	free(f->model);
	f->model = model_create(options);
	f->first = model_add_file(f->model, "first", true);
	f->second = model_add_file(f->model, "second", true);
	f->library = model_add_file(f->model, "library", true);
	model_fork(f->model, 7, "first");
	model_map(f->model, PROGRAM, f->first);
	model_load_module(f->model, "one");
	run(f, IN_PROGRAM);
	observe(f, &(struct symbol_options){}, true);
	return f;
}

static void stacks_go_from_modules_through_the_kernel_to_the_process(void **state)
{
	static const struct model_options kinds[] = { {},
						      { .frame_pointers = true },
						      { .five_levels = true } };

	array_for_each(options, kinds) {
		struct fixture *f = boot(state, *options);

		assert_sample(f, "7 first: " FIRST_STACK, IN_PROGRAM);
		assert_string_equal(observer_last_image(f->observer), "/opt/bin/first");
		assert_sample(f, "7 first: kernel_leaf kernel_caller kernel_root " FIRST_STACK,
			      MODEL_KERNEL + MODEL_LEAF, IN_KERNEL, IN_PROGRAM);
		/* Following the frame pointer from here would skip a caller. */
		assert_sample(f,
			      "7 first: one_bare one_caller kernel_caller kernel_root " FIRST_STACK,
			      MODEL_MODULE + MODEL_BARE, MODEL_MODULE + MODEL_CALLER, IN_KERNEL,
			      IN_PROGRAM);
		assert_string_equal(observer_last_image(f->observer), "one.ko");
	}
}

/* As KVM leaves them on Intel. */
static void registers_that_are_not_current_are_not_used(void **state)
{
	struct fixture *f = boot(state, (struct model_options){});

	f->model->registers.sp_is_stale = true;
	assert_sample(f, "7 first: " FIRST_STACK, IN_PROGRAM);
	assert_sample(f, "7 first: first_bare guest-registers", PROGRAM + MODEL_BARE,
		      PROGRAM + MODEL_CALLER, PROGRAM + MODEL_ROOT);
	assert_sample(f, "7 first: kernel_leaf guest-registers", MODEL_KERNEL + MODEL_LEAF,
		      IN_KERNEL, IN_PROGRAM);
	f->model->registers.ip_is_stale = true;
	assert_sample(f, "7 first: first_leaf guest-registers", IN_PROGRAM);
}

static void an_exec_or_an_exit_before_the_survey_gives_no_wrong_name(void **state)
{
	struct fixture *f = boot(state, (struct model_options){});

	sample(f, IN_PROGRAM);
	model_exec(f->model, "second");
	model_map(f->model, PROGRAM, f->second);
	model_set_in_exec(f->model, true);
	sample(f, MODEL_KERNEL + MODEL_LEAF, IN_KERNEL, IN_PROGRAM);
	model_set_in_exec(f->model, false);
	sample(f, IN_PROGRAM);
	assert_drained(f, "7 first: " FIRST_STACK "\n"
			  "7 second: kernel_leaf kernel_caller kernel_root in-exec\n"
			  "7 second: second_leaf second_caller second_root whole");
	model_fork(f->model, 7, "first");
	model_map(f->model, PROGRAM, f->first);
	model_map(f->model, LIBRARY, f->library);
	sample(f, LIBRARY + MODEL_LEAF, PROGRAM + MODEL_ROOT);
	model_exit(f->model);
	sample(f, MODEL_KERNEL + MODEL_LEAF, IN_KERNEL, IN_PROGRAM);
	assert_drained(
		f,
		"7 first: library_leaf guest-maps\n7 first: kernel_leaf kernel_caller kernel_root whole");
}

static void code_that_is_replaced_between_surveys_gives_no_wrong_name(void **state)
{
	struct fixture *f = boot(state, (struct model_options){});

	model_map(f->model, LIBRARY, f->library);
	model_map(f->model, PLUGIN, f->first);
	assert_sample(f, "7 first: library_leaf first_caller first_root whole", THROUGH_PLUGIN);
	/* Unmapping data changes the stamp, and costs nothing. */
	model_flush(f->model);
	sample(f, THROUGH_PLUGIN);
	model_flush(f->model);
	assert_drained(f, "7 first: library_leaf first_caller first_root whole");

	/* Both surveys see the first plugin. */
	model_map(f->model, PLUGIN, f->second);
	sample(f, PLUGIN + MODEL_LEAF, PROGRAM + MODEL_ROOT);
	model_map(f->model, PLUGIN, f->first);
	assert_drained(f, "7 first: second_leaf guest-maps");
	model_map(f->model, PLUGIN, f->second);
	sample(f, THROUGH_PLUGIN);
	model_map(f->model, PLUGIN, f->first);
	sample(f, THROUGH_PLUGIN);
	assert_drained(
		f,
		"7 first: library_leaf guest-maps\n7 first: library_leaf first_caller first_root whole");
}

static void two_surveys_after_a_sample_prove_nothing_about_it(void **state)
{
	struct fixture *f = boot(state, (struct model_options){});

	model_map(f->model, LIBRARY, f->library);
	model_map(f->model, PLUGIN, f->first);
	sample(f, THROUGH_PLUGIN);
	observer_delay_last(f->observer);
	model_map(f->model, PLUGIN, f->second);
	assert_sample(f, "7 first: library_leaf second_caller first_root whole", THROUGH_PLUGIN);
	assert_drained(f, "7 first: library_leaf guest-maps");
}

/* BPF cannot read a page that the host has swapped out. */
static void a_read_that_fails_is_not_taken_for_zeros(void **state)
{
	struct fixture *f = boot(state, (struct model_options){});
	const char *right = "7 first: first_bare first_caller first_root whole";
	int nr_unknown = 0;

	run(f, PROGRAM + MODEL_BARE, PROGRAM + MODEL_CALLER, PROGRAM + MODEL_ROOT);
	for (uint64_t at = 0; at < MODEL_SMALL_SIZE; at += sizeof(uint32_t)) {
		f->model->unreadable = MODEL_SMALL_START + at;
		observer_sample(f->observer);
		f->model->unreadable = 0;
		const char *got = observer_drain(f->observer);

		if (streq(got, "-1 : ? guest"))
			nr_unknown++;
		else if (!starts_with(got, "7 first: first_bare") || ends_with(got, "whole"))
			assert_string_equal(got, right);
	}
	assert_true(nr_unknown > 0);
	observer_sample(f->observer);
	assert_drained(f, right);
}

static void a_module_is_named_only_between_surveys_that_saw_it(void **state)
{
	struct fixture *f = boot(state, (struct model_options){});

	observe(f, &(struct symbol_options){}, false);
	assert_sample(f, "7 first: one_leaf whole", MODEL_MODULE + MODEL_LEAF);
	model_load_module(f->model, "two");
	sample(f, MODEL_MODULE + MODEL_LEAF);
	model_load_module(f->model, "one");
	assert_drained(f, "7 first: ? whole");
	assert_sample(f, "7 first: one_leaf whole", MODEL_MODULE + MODEL_LEAF);
}

static void a_file_with_the_build_id_is_better_than_the_page_cache(void **state)
{
	struct fixture *f = boot(state, (struct model_options){});
	const char *root = "model=root";
	const struct symbol_options symbols = { .guest_roots = { &root, 1, 1 } };

	model_map(f->model, PROGRAM, model_add_file(f->model, "third", false));
	assert_sample(f, "7 first: third_leaf ? ? whole", IN_PROGRAM);
	put_file("root/opt/bin/third", "");
	for (int is_right = 0; is_right < 2; is_right++) {
		_cleanup_elf_writer_ struct elf_writer elf;

		model_program(is_right ? "third" : "other", &elf);
		elf_writer_save(&elf, "root/opt/bin/third");
		observe(f, &symbols, true);
		assert_sample(f,
			      is_right ? "7 first: third_leaf third_caller third_root whole" :
					 "7 first: third_leaf ? ? whole",
			      IN_PROGRAM);
	}
}

/* A booting kernel can be recognized before it has moved its array of pages. */
static void files_are_read_where_kaslr_has_put_them_since(void **state)
{
	struct fixture *f = boot(state, (struct model_options){});

	f->model->variables->vmemmap_base += GIB;
	observe(f, &(struct symbol_options){}, true);
	f->model->variables->vmemmap_base -= GIB;
	assert_sample(f, "7 first: " FIRST_STACK, IN_PROGRAM);
}

/* As after a reset, when the firmware runs and the RAM still holds the last boot. */
static void code_that_the_task_does_not_have_is_not_its(void **state)
{
	struct fixture *f = boot(state, (struct model_options){});

	assert_sample(f, "-1 : ? guest", PLUGIN + MODEL_LEAF);
	assert_sample(f, "-1 : ? guest", MODEL_KERNEL + 32 * MIB);
}

static void a_guest_without_btf_has_only_its_kernel_named(void **state)
{
	struct fixture *f = boot(state, (struct model_options){ .without_btf = true });

	assert_sample(f, "-1 : ? guest", IN_PROGRAM);
	assert_sample(f, "-1 : kernel_leaf guest", MODEL_KERNEL + MODEL_LEAF, IN_KERNEL,
		      IN_PROGRAM);
	assert_int_equal(observer_notes(f->observer)->lines.len, 1);
	assert_string_equal(
		observer_notes(f->observer)->lines.items[0],
		"no processes or stacks for model, as its kernel has no BTF (CONFIG_DEBUG_INFO_BTF)");
}

static void memory_that_cannot_be_read_at_first_is_tried_again(void **state)
{
	struct fixture *f = boot(state, (struct model_options){ .blind_surveys = 2 });
	const char *got = "-1 ";

	assert_sample(f, "-1 : ? guest", IN_PROGRAM);
	for (int i = 0; i < 6000 && starts_with(got, "-1 "); i++) {
		observer_idle(f->observer);
		sample(f, IN_PROGRAM);
		got = observer_drain(f->observer);
	}
	assert_string_equal(got, "7 first: " FIRST_STACK);
	observer_finish(f->observer);
	assert_int_equal(observer_notes(f->observer)->lines.len, 0);
}

static void memory_that_is_never_read_gives_a_note(void **state)
{
	struct fixture *f = boot(state, (struct model_options){ .blind_surveys = INT_MAX });

	assert_sample(f, "-1 : kernel_leaf guest", MODEL_KERNEL + MODEL_LEAF, IN_KERNEL,
		      IN_PROGRAM);
	observer_finish(f->observer);
	assert_int_equal(observer_notes(f->observer)->lines.len, 1);
	assert_string_equal(
		observer_notes(f->observer)->lines.items[0],
		"no processes or stacks for model, as its kernel's BTF is not within its memory");
}

/* A block of a VMM's memory, in which the model's kernel starts at `kernel_at`. */
struct sparse_block {
	struct ram_block block;
	struct guest_memory *memory;
	uint64_t kernel_at;
};

static bool read_sparse(const struct ram_block *block, uint64_t offset, void *data, size_t len)
{
	const struct sparse_block *b = container_of(block, struct sparse_block, block);

	return in_bounds(offset, len, block->size) &&
	       guest_read(b->memory, MODEL_KERNEL + offset - b->kernel_at, data, len);
}

static void the_kernel_is_found_however_a_vmm_lays_out_its_ram(void **state)
{
	static const struct {
		uint64_t physical, kernel_at;
	} layouts[] = {
		{ GIB, GIB },			 /* in the low 3 GiB */
		{ 5 * GIB, 4 * GIB },		 /* above a hole that the block leaves out */
		{ 5 * GIB, GIB },		 /* in the high part, which comes first */
		{ GIB, GIB + 2 * GIB + 6 * MIB } /* in the low part, which comes after that */
	};
	struct fixture *f = boot(state, (struct model_options){});
	struct guest_memory memory = { model_open(f->model), { f->model->page_table, 4 } };

	array_for_each(layout, layouts) {
		const struct sparse_block block = { { read_sparse, 5 * GIB + 6 * MIB },
						    &memory,
						    layout->kernel_at };
		_cleanup_(guest_kernel_putp) struct guest_kernel *kernel = NULL;
		char page[VMCOREINFO_SIZE] = "";

		model_vmcoreinfo(f->model, layout->physical, page);
		assert_ok(vmcoreinfo_load_kernel(page, &block.block, &kernel));
		assert_int_equal(kernel->page_table.address,
				 layout->physical + 2 * GUEST_PAGE_SIZE);
	}
	guest_memory_deinit(&memory);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(stacks_go_from_modules_through_the_kernel_to_the_process),
		TEST(registers_that_are_not_current_are_not_used),
		TEST(an_exec_or_an_exit_before_the_survey_gives_no_wrong_name),
		TEST(code_that_is_replaced_between_surveys_gives_no_wrong_name),
		TEST(two_surveys_after_a_sample_prove_nothing_about_it),
		TEST(a_read_that_fails_is_not_taken_for_zeros),
		TEST(a_module_is_named_only_between_surveys_that_saw_it),
		TEST(a_file_with_the_build_id_is_better_than_the_page_cache),
		TEST(files_are_read_where_kaslr_has_put_them_since),
		TEST(code_that_the_task_does_not_have_is_not_its),
		TEST(a_guest_without_btf_has_only_its_kernel_named),
		TEST(memory_that_cannot_be_read_at_first_is_tried_again),
		TEST(memory_that_is_never_read_gives_a_note),
		TEST(the_kernel_is_found_however_a_vmm_lays_out_its_ram),
	};
	void *directory;

	if (enter_scratch_directory(&directory))
		return 1;
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	return leave_scratch_directory(&directory) || failures;
}
