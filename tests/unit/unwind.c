// SPDX-License-Identifier: GPL-2.0-or-later
/* The stack builder and the unwinder, on programs and stacks that are made for the purpose. */
#include "tests/unit/images.h"

#include <inttypes.h>

#include "daemon/python/plan.h"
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
	X30 = 30,
	ARM_LR = 14,
	PPC_LR = 32,
	PPC_LR_COLUMN = 65,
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
	struct cursor scripts;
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

/* Places in firmware are link-time addresses. */
static uint64_t offset_of_text(const struct fixture *f)
{
	return f->arch->firmware ? LEAF : elf_writer_offset(&f->elf, LEAF);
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
			  (struct mapping){ LEAF, LEAF + TEXT_SIZE, offset_of_text(f), image });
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
		[TRUNCATED_OTHER_STACK] = "other-stack",
	};
	buffer text = {};

	for (const struct place *place = b->places; place < b->places + b->depth; place++) {
		if (place->symbol)
			buffer_printf(&text, "%s:%s:%" PRIu64 " ", place->image->identity->path,
				      place->symbol->name, place->address);
		else
			buffer_printf(&text, "%" PRIx64 " ",
				      place->address - offset_of_text(f) + LEAF);
	}
	buffer_puts(&text, ends[end] ?: "other");
	return (char *)buffer_string(&text);
}

enum {
	INNER_CODE = 1,
	OUTER_CODE
};

/* Each of its eight instructions is on the line after the last one's. */
static void add_script_code(struct scripts *scripts, uint64_t id, const char *name, int first_line)
{
	struct python_code code = { id, first_line, { strlen(name), 1 }, { strlen("a.py"), 1 }, 8 };
	_cleanup_vec_ buffer description = {};

	buffer_append(&description, &code, sizeof(code));
	buffer_printf(&description, "%sa.py%s", name, "\xd8\xd8\xd8\xd8\xd8\xd8\xd8\xd8");
	scripts_add(scripts, buffer_cursor(&description), 0);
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
	_cleanup_vec_ buffer stack = {};

	add_script_code(&machine->scripts, INNER_CODE, "inner", 10);
	add_script_code(&machine->scripts, OUTER_CODE, "outer", 20);
	for (size_t i = 0; i < count; i++)
		elf_put(&f->elf, &stack, words[i], arch->word_size);
	f->registers[arch->pc] = pc;
	f->registers[arch->sp] = STACK;
	for (int i = 0; i < arch->nr_registers; i++)
		registers[arch->perf_registers[i]] = f->registers[i];
	struct sample_record sample = {
		.mode = MODE_USER,
		.address = pc,
		.user = { true, UINT64_MAX, cursor_native(registers, sizeof(registers)),
			  .stack = buffer_cursor(&stack), .scripts = f->scripts },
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
	static const union script_entry entries[] = {
		{ .group = { 2, STACK + 8 } },	{ .frame = { INNER_CODE, 1 } },
		{ .frame = { OUTER_CODE, 0 } }, { .group = { 3, STACK + 32 } },
		{ .frame = { OUTER_CODE, 4 } }, { .frame = { OUTER_CODE, -1 } },
		{ .frame = { OUTER_CODE, 8 } },
	};
	struct fixture *f = *state;

	add_usual_rules(f);
	f->scripts = cursor_native(entries, sizeof(entries));
	assert_stack(
		f, LEAF,
		"1000 a.py:inner:12 a.py:outer:21 a.py:outer:25 a.py:outer:20 a.py:outer:0 1307 whole",
		MIDDLE + 8, 0, STACK + 40, OUTER + 8, 0, 0, ROOT + 8);
	/* The last frame of a truncated stack has no known extent, so it stays native. */
	assert_stack(f, LEAF, "1000 1107 stack-size", MIDDLE + 8);
}

static void use_core(struct fixture *f, const struct arch *arch)
{
	f->arch = arch;
	f->elf = (struct elf_writer){ .machine = arch->machine,
				      .is_32_bit = true,
				      .big_endian = arch->firmware->big_endian };
	memset(f->code, 0, sizeof(f->code));
	for (int at = MIDDLE; at <= ROOT; at += 0x100)
		memcpy(&f->code[at + 4 - LEAF],
		       arch == &arch_powerpc ? "\x48\0\0\x01" : "\0\xf0\0\xf8", 4);
}

#define put_code(f, address, bytes) memcpy(&(f)->code[(address)-LEAF], bytes, sizeof(bytes) - 1)

static void powerpc_saves_its_link_register_in_the_caller(void **state)
{
	struct fixture *f = *state;

	use_core(f, &arch_powerpc);
	f->registers[PPC_LR] = MIDDLE + 8;
	dwarf_add_debug_frame(&f->elf, { LEAF, 0x100 },
			      { MIDDLE, 0x100,
				CFA({ DW_CFA_def_cfa_offset, 8 },
				    { DW_CFA_offset, PPC_LR_COLUMN, 4 }) },
			      { OUTER, 0x100 }, ROOT_FDE(PPC_LR_COLUMN));
	assert_stack(f, LEAF, "1000 1107 1307 whole", 0, 0, 0, ROOT + 8);
	assert_stack(f, LEAF, "1000 1107 stack-size", 0, 0, 0);
	/* No call precedes the first. The second starts a function, as a task's last one does. */
	assert_stack(f, LEAF, "1000 1107 no-rule", 0, 0, 0, ROOT + 12);
	assert_stack(f, LEAF, "1000 1107 whole", 0, 0, 0, OUTER);
	/* The link register has been used up. */
	assert_stack(f, LEAF, "1000 1107 1207 no-rule", 0, 0, 0, OUTER + 8);
}

/* Each function but the root has pushed one register and lr. LEAF has 8 bytes more. */
static void add_thumb_rules(struct fixture *f)
{
	use_core(f, &arch_cortex_m);
	dwarf_add_debug_frame(
		&f->elf,
		{ LEAF, 0x100, CFA({ DW_CFA_def_cfa_offset, 16 }, { DW_CFA_offset, ARM_LR, -4 }) },
		{ MIDDLE, 0x100, CFA({ DW_CFA_def_cfa_offset, 8 }, { DW_CFA_offset, ARM_LR, -4 }) },
		{ OUTER, 0x100 }, ROOT_FDE(ARM_LR));
}

static void a_thumb_epilogue_overrides_the_table(void **state)
{
	struct fixture *f = *state;

	add_thumb_rules(f);
	/* add sp, #8; pop {r4, pc} */
	put_code(f, LEAF, "\x02\xb0\x10\xbd");
	/* pop.w {r4, lr}; b.w OUTER */
	put_code(f, LEAF + 0x10, "\xbd\xe8\x10\x40\x00\xf0\xf4\xb8");
	/* itt eq; addeq sp, #8; popeq {r4, pc} */
	put_code(f, LEAF + 0x20, "\x04\xbf\x02\xb0\x10\xbd");
	f->registers[ARM_LR] = MIDDLE + 9;
	assert_stack(f, LEAF, "1000 1107 1307 whole", 0, 0, 0, MIDDLE + 9, 0, ROOT + 9);
	assert_stack(f, LEAF + 2, "1002 1107 1307 whole", 0, MIDDLE + 9, 0, ROOT + 9);
	assert_stack(f, LEAF + 0x14, "1014 1107 1307 whole", 0, ROOT + 9, 0, ROOT + 9);
	assert_stack(f, LEAF + 0x22, "1022 1107 1307 whole", 0, 0, 0, MIDDLE + 9, 0, ROOT + 9);
	assert_stack(f, LEAF + 0x24, "1024 no-rule", 0, MIDDLE + 9, 0, ROOT + 9);
}

static void a_cortex_m_exception_leads_to_the_interrupted_code(void **state)
{
	struct fixture *f = *state;

	add_thumb_rules(f);
	f->registers[ARM_LR] = 0xfffffff9;
	assert_stack(f, OUTER, "1200 1210 1107 1307 whole", [5] = MIDDLE + 9, OUTER + 16, BIT(24),
		     0, ROOT + 9);
	/* With the FPU's registers, and a word of padding. */
	f->registers[ARM_LR] = 0xffffffe9;
	assert_stack(f, OUTER, "1200 1210 1107 1307 whole", [5] = MIDDLE + 9, OUTER + 16,
		     BIT(24) | BIT(9), [28] = ROOT + 9);
	f->registers[ARM_LR] = 0xfffffffd;
	assert_stack(f, OUTER, "1200 other-stack", [5] = MIDDLE + 9, OUTER + 16, BIT(24), 0,
		     ROOT + 9);
	f->registers[ARM_LR] = UINT32_MAX;
	assert_stack(f, OUTER, "1200 whole", 0);
}

static void a_discarded_function_gives_no_rules_to_firmware(void **state)
{
	struct fixture *f = *state;

	use_core(f, &arch_powerpc);
	f->registers[PPC_LR] = ROOT + 8;
	dwarf_add_debug_frame(&f->elf, { 0, MIDDLE, CFA({ DW_CFA_offset, PPC_LR_COLUMN, 0 }) },
			      { LEAF, 0x100 }, ROOT_FDE(PPC_LR_COLUMN));
	assert_stack(f, LEAF, "1000 1307 whole", MIDDLE + 8);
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
		TEST(powerpc_saves_its_link_register_in_the_caller),
		TEST(a_thumb_epilogue_overrides_the_table),
		TEST(a_cortex_m_exception_leads_to_the_interrupted_code),
		TEST(a_discarded_function_gives_no_rules_to_firmware),
	};

	return cmocka_run_group_tests_name("unwind", tests, NULL, NULL);
}
