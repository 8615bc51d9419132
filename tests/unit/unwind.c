// SPDX-License-Identifier: GPL-2.0-or-later
/* The stack builder and the unwinder, on programs and stacks that are made for the purpose. */
#include "tests/unit/images.h"

#include <inttypes.h>

#include "daemon/stacks/stack_builder.h"
#include "tests/writers/dwarf.h"

/* A program is mapped at its link-time addresses. Each of its functions has 0x100 bytes. */
#define LEAF 0x1000
#define MIDDLE 0x1100
#define OUTER 0x1200
#define ROOT 0x1300
#define TEXT_SIZE 0x400
#define FRAMES 0x2000
#define STACK UINT64_C(0x7ff000)

enum {
	RBX = 3,
	RBP = 6,
	RSP = 7,
	RIP = 16,
	X29 = 29,
	X30 = 30
};

#define ROOT_FDE(return_register)                                       \
	{                                                               \
		ROOT, 0x100, CFA({ DW_CFA_undefined, return_register }) \
	}

struct fixture {
	struct elf_writer elf;
	uint8_t code[TEXT_SIZE];
	const struct arch *arch;
	uint64_t registers[MAX_REGISTERS]; /* by DWARF number */
	struct script_frames scripts;
};

static int set_up(void **state)
{
	struct fixture *f = *state = new0(struct fixture);

	f->arch = &arch_x86_64;
	memset(f->code, 0xcc, sizeof(f->code));
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	elf_writer_deinit(&f->elf);
	free(f);
	return 0;
}

static struct machine *machine_with_program(struct fixture *f, struct loader *loader)
{
	static const struct machine_type type = {};
	struct machine *machine = new0(struct machine);

	if (!f->elf.finished)
		elf_add_code(&f->elf, ".text", LEAF, TEXT_SIZE,
			     .contents = cursor_over(f->code, TEXT_SIZE));
	_cleanup_(image_putp) struct image *image = image_of(&f->elf);

	machine_init(machine, &type, &(struct origin){ .arch = f->arch },
		     &(struct domain_info){ "host" }, loader, NULL);
	address_space_map(&tasks_process(&machine->tasks, 1)->space,
			  (struct mapping){ LEAF, LEAF + TEXT_SIZE,
					    elf_writer_offset(&f->elf, LEAF), image });
	return machine;
}

/* The frames, innermost first, and why there are no more: such as "1004 1107 whole". */
static char *describe(const struct fixture *f, const struct stack_builder *b, enum stack_end end)
{
	static const char *const ends[STACK_END_COUNT] = {
		[STACK_WHOLE] = "whole",
		[TRUNCATED_STACK_SIZE] = "stack-size",
		[TRUNCATED_NO_RULE] = "no-rule",
		[TRUNCATED_UNMAPPED] = "unmapped",
	};
	buffer text = {};

	for (const struct place *place = b->places; place < b->places + b->depth; place++) {
		if (place->symbol)
			buffer_printf(&text, "%s:%s:%" PRIu64 " ", place->image->identity->path,
				      place->symbol->name, place->address);
		else
			buffer_printf(&text, "%" PRIx64 " ",
				      place->address - elf_writer_offset(&f->elf, LEAF) + LEAF);
	}
	buffer_puts(&text, ends[end] ?: "other");
	return (char *)buffer_string(&text);
}

static void assert_stack_words(struct fixture *f, uint64_t pc, const char *expected,
			       const uint64_t *words, size_t count)
{
	const struct arch *arch = f->arch;
	struct loader *loader = patient_loader();
	struct machine *machine = machine_with_program(f, loader);
	struct site site = { machine,	      tasks_process(&machine->tasks, 1),
			     MODE_USER,	      1,
			     CURRENT_VERSION, CURRENT_VERSION };
	_cleanup_free_ struct stack_builder *builder = new0(struct stack_builder);
	uint64_t registers[64] = {};

	f->registers[arch->pc] = pc;
	f->registers[arch->sp] = STACK;
	for (int i = 0; i < arch->nr_registers; i++)
		registers[arch->perf_registers[i]] = f->registers[i];
	struct sample_record sample = {
		.mode = MODE_USER,
		.address = pc,
		.user = { true, UINT64_MAX, cursor_native(registers, sizeof(registers)),
			  .stack = cursor_native(words, count * sizeof(*words)) },
		.scripts = f->scripts,
	};
	_cleanup_free_ char *found =
		describe(f, builder, stack_builder_build(builder, &site, &sample));

	stack_builder_deinit(builder);
	machine_put(machine);
	loader_destroy(loader);
	assert_string_equal(found, expected);
}

/* Takes the address of the sample, the expected frames, and the words from the stack pointer up. */
#define assert_stack(f, pc, expected, ...) \
	assert_stack_words(f, pc, expected, LIST_OF(uint64_t, __VA_ARGS__))

/* LEAF has no frame, MIDDLE has one of 24 bytes, and OUTER has a frame pointer. */
static void add_usual_rules(struct fixture *f)
{
	dwarf_add_eh_frame(
		&f->elf, FRAMES, { LEAF, 0x100 },
		{ MIDDLE, 0x100, CFA({ DW_CFA_def_cfa_offset, 24 }, { DW_CFA_offset, RBP, -16 }) },
		{ OUTER, 0x100, CFA({ DW_CFA_def_cfa, RBP, 16 }, { DW_CFA_offset, RBP, -16 }) },
		ROOT_FDE(RIP));
}

static void a_saved_register_gives_an_outer_frame(void **state)
{
	add_usual_rules(*state);
	assert_stack(*state, LEAF + 4, "1004 1107 1207 1307 whole", MIDDLE + 8, 0, STACK + 40,
		     OUTER + 8, 0, 0, ROOT + 8);
}

static void each_way_of_stopping_short_has_its_reason(void **state)
{
	add_usual_rules(*state);
	assert_stack(*state, LEAF, "1000 1107 stack-size", MIDDLE + 8, 0, 0);
	assert_stack(*state, LEAF, "1000 1107 unmapped", MIDDLE + 8, 0, 0, 0x9999);
	/* The saved frame pointer leads down the stack. */
	assert_stack(*state, LEAF, "1000 1107 1207 no-rule", MIDDLE + 8, ROOT + 8, STACK,
		     OUTER + 8);
}

static void a_call_that_ends_a_function_belongs_to_it(void **state)
{
	struct fixture *f = *state;

	add_usual_rules(f);
	memcpy(&f->code[OUTER - LEAF - 5], "\xe8\xff\xfe\xff\xff", 5);
	assert_stack(f, LEAF, "1000 11ff 1307 whole", OUTER, 0, 0, ROOT + 8);
}

static void an_interrupted_frame_keeps_its_exact_address(void **state)
{
	struct fixture *f = *state;

	dwarf_add_eh_frame(&f->elf, FRAMES, { LEAF, 0x100 },
			   { MIDDLE, 0x100, CFA({ DW_CFA_def_cfa_offset, 16 }),
			     .is_signal_frame = true },
			   { OUTER, 0x100 }, ROOT_FDE(RIP));
	assert_stack(f, LEAF, "1000 1108 1200 1307 whole", MIDDLE + 8, 0, OUTER, ROOT + 8);
}

static void a_rule_that_makes_no_progress_ends_the_walk(void **state)
{
	struct fixture *f = *state;

	dwarf_add_eh_frame(&f->elf, FRAMES,
			   { LEAF, 0x100,
			     CFA({ DW_CFA_def_cfa_offset, 0 }, { DW_CFA_offset, RIP, 0 }) });
	assert_stack(f, LEAF + 7, "1007 no-rule", LEAF + 8);
}

static void arm64_has_a_link_register_and_signed_addresses(void **state)
{
	struct fixture *f = *state;

	f->arch = &arch_arm64;
	f->elf.machine = EM_AARCH64;
	f->registers[X30] = MIDDLE + 8;
	dwarf_add_eh_frame(&f->elf, FRAMES, { LEAF, 0x100 },
			   { MIDDLE, 0x100,
			     CFA({ DW_CFA_def_cfa_offset, 16 }, { DW_CFA_offset, X29, -16 },
				 { DW_CFA_offset, X30, -8 }) },
			   ROOT_FDE(X30));
	assert_stack(f, LEAF, "1000 1107 1307 whole", 0, UINT64_C(0x002a) << 48 | (ROOT + 8));
}

static void script_frames_replace_the_frame_that_interprets_them(void **state)
{
	static const struct symbol inner = { 10, 5, .name = "inner" },
				   outer = { 20, 9, .name = "outer" };
	static const char file[] = "a.py";
	static const struct script_frame frames[] = {
		{ file, &inner, 12, STACK + 8 },
		{ file, &outer, 21, STACK + 8 },
		{ file, &outer, 25, STACK + 32 },
	};
	struct fixture *f = *state;

	add_usual_rules(f);
	f->scripts = (struct script_frames){ frames, ARRAY_SIZE(frames) };
	assert_stack(f, LEAF, "1000 a.py:inner:12 a.py:outer:21 a.py:outer:25 1307 whole",
		     MIDDLE + 8, 0, STACK + 40, OUTER + 8, 0, 0, ROOT + 8);
	/* The last frame of a truncated stack has no known extent, so it stays native. */
	assert_stack(f, LEAF, "1000 1107 stack-size", MIDDLE + 8);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_saved_register_gives_an_outer_frame),
		TEST(each_way_of_stopping_short_has_its_reason),
		TEST(a_call_that_ends_a_function_belongs_to_it),
		TEST(an_interrupted_frame_keeps_its_exact_address),
		TEST(a_rule_that_makes_no_progress_ends_the_walk),
		TEST(arm64_has_a_link_register_and_signed_addresses),
		TEST(script_frames_replace_the_frame_that_interprets_them),
	};

	return cmocka_run_group_tests_name("unwind", tests, NULL, NULL);
}
