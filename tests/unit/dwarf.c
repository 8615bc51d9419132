// SPDX-License-Identifier: GPL-2.0-or-later
/* The unwind rules and source lines of odd DWARF. */
#include "tests/unit/images.h"

#include "daemon/images/unwind_info.h"
#include "symbols/dwarf/debug_info.h"
#include "tests/writers/dwarf.h"

#define TEXT 0x1000
#define FRAMES 0x2000

enum {
	RBX = 3,
	RBP = 6,
	RIP = 16,
};

static const struct finder finder = { .root = "" };

static void describe_move(buffer *b, const struct register_move *move)
{
	buffer_puts(b, move->load ? "[" : "");
	if (move->base == BASE_CFA)
		buffer_puts(b, "cfa");
	else
		buffer_printf(b, "r%d", move->base);
	buffer_printf(b, "%+d%s", move->offset, move->load ? "]" : "");
}

/* libdw also gives a rule for the stack pointer, which is always the CFA. That is left out. */
static void assert_rule(struct elf_writer *elf, uint64_t address, const char *expected)
{
	static const char *const kinds[] = { [RULE_MISSING] = "missing",
					     [RULE_PLAIN] = "cfa=",
					     [RULE_EXPRESSION] = "expression",
					     [RULE_ROOT] = "root" };
	const struct arch *arch = elf->machine == EM_AARCH64 ? &arch_arm64 :
				  elf->machine == EM_386     ? &arch_i386 :
							       &arch_x86_64;
	_cleanup_vec_ buffer found = {};
	struct loader *loader = patient_loader();
	struct image *image = image_of(elf);
	const struct unwind_rule *rule = unwind_info_rule(unwind_info_of(image, arch, loader),
							  elf_writer_offset(elf, address), false);

	buffer_printf(&found, "%s%s", rule->signal ? "signal " : "", kinds[rule->kind]);
	if (rule->kind == RULE_PLAIN)
		describe_move(&found, &rule->cfa);
	for (size_t i = 0; rule->kind == RULE_PLAIN && i < rule->nr_moves; i++) {
		if (rule->moves[i].target == arch->sp)
			continue;
		buffer_printf(&found, " r%d=", rule->moves[i].target);
		describe_move(&found, &rule->moves[i]);
	}
	image_put(image);
	loader_destroy(loader);
	assert_string_equal(buffer_string(&found), expected);
}

static void both_tables_follow_a_prologue_and_an_early_return(void **state _unused_)
{
	const struct fde_spec function = {
		TEXT, 16,
		CFA({ DW_CFA_advance_loc, 1 }, { DW_CFA_def_cfa_offset, 16 },
		    { DW_CFA_offset, RBP, -16 }, { DW_CFA_advance_loc, 3 },
		    { DW_CFA_def_cfa_register, RBP }, { DW_CFA_advance_loc, 4 },
		    { DW_CFA_remember_state }, { DW_CFA_def_cfa, 7, 8 }, { DW_CFA_restore, RBP },
		    { DW_CFA_advance_loc, 1 }, { DW_CFA_restore_state })
	};

	for (int in_eh_frame = 0; in_eh_frame < 2; in_eh_frame++) {
		_cleanup_elf_writer_ struct elf_writer elf = {};

		elf_add_code(&elf, ".text", TEXT, 32);
		if (in_eh_frame)
			dwarf_add_eh_frame(&elf, FRAMES, function);
		else
			dwarf_add_debug_frame(&elf, function);
		assert_rule(&elf, TEXT, "cfa=r7+8 r16=[cfa-8]");
		assert_rule(&elf, TEXT + 3, "cfa=r7+16 r6=[cfa-16] r16=[cfa-8]");
		assert_rule(&elf, TEXT + 4, "cfa=r6+16 r6=[cfa-16] r16=[cfa-8]");
		assert_rule(&elf, TEXT + 8, "cfa=r7+8 r16=[cfa-8]");
		assert_rule(&elf, TEXT + 15, "cfa=r6+16 r6=[cfa-16] r16=[cfa-8]");
		assert_rule(&elf, TEXT + 16, "missing");
	}
}

static void debug_frame_covers_what_eh_frame_leaves_out(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = { .machine = EM_386, .is_32_bit = true };

	elf_add_code(&elf, ".text", TEXT, 32);
	dwarf_add_eh_frame(&elf, FRAMES, { TEXT, 4, CFA({ DW_CFA_def_cfa_offset, 12 }) });
	dwarf_add_debug_frame(&elf, { TEXT, 8, CFA({ DW_CFA_def_cfa_offset, 20 }) });
	assert_rule(&elf, TEXT + 3, "cfa=r4+12 r8=[cfa-4]");
	assert_rule(&elf, TEXT + 4, "cfa=r4+20 r8=[cfa-4]");
}

static void an_arm64_leaf_keeps_its_return_address_in_a_register(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = { .machine = EM_AARCH64 };

	elf_add_code(&elf, ".text", TEXT, 32);
	dwarf_add_eh_frame(&elf, FRAMES,
			   { TEXT, 16,
			     CFA({ DW_CFA_advance_loc, 4 }, { DW_CFA_def_cfa_offset, 16 },
				 { DW_CFA_offset, 30, -8 }) });
	assert_rule(&elf, TEXT, "cfa=r31+0");
	assert_rule(&elf, TEXT + 4, "cfa=r31+16 r30=[cfa-8]");
}

/* The rule that one instruction leaves, in an x86-64 function. */
static void assert_rule_after(struct cfa_instruction instruction, const char *expected)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};

	elf_add_code(&elf, ".text", TEXT, 16);
	dwarf_add_eh_frame(&elf, FRAMES, { TEXT, 16, CFA(instruction) });
	assert_rule(&elf, TEXT, expected);
}

#define AFTER(...) ((struct cfa_instruction){ __VA_ARGS__ })

static void simple_expressions_become_plain_rules(void **state _unused_)
{
	/* DW_OP_breg6 -8, DW_OP_deref */
	assert_rule_after(AFTER(DW_CFA_def_cfa_expression, .expression = BYTES("\x76\x78\x06")),
			  "cfa=[r6-8] r16=[cfa-8]");
	/* DW_OP_breg7 40 */
	assert_rule_after(AFTER(DW_CFA_expression, RIP, .expression = BYTES("\x77\x28")),
			  "cfa=r7+8 r16=[r7+40]");
	assert_rule_after(AFTER(DW_CFA_register, RIP, RBX), "cfa=r7+8 r16=r3+0");
	assert_rule_after(AFTER(DW_CFA_val_offset, RBP, -32), "cfa=r7+8 r6=cfa-32 r16=[cfa-8]");
}

static void a_rule_that_does_not_fit_is_never_approximated(void **state _unused_)
{
	/* DW_OP_breg7 8, DW_OP_deref, DW_OP_plus_uconst 16 */
	assert_rule_after(AFTER(DW_CFA_def_cfa_expression,
				.expression = BYTES("\x77\x08\x06\x23\x10")),
			  "expression");
	assert_rule_after(AFTER(DW_CFA_def_cfa_offset, INT64_C(1) << 32), "expression");
	assert_rule_after(AFTER(DW_CFA_def_cfa, 256 + RBP, 8), "expression");
	assert_rule_after(AFTER(DW_CFA_register, RIP, 40), "expression");
}

static void an_invalid_instruction_gives_no_rule(void **state _unused_)
{
	assert_rule_after(AFTER(DW_CFA_high_user), "missing");
	assert_rule_after(AFTER(DW_CFA_restore_state), "missing");
}

static void an_undefined_return_address_ends_the_stack(void **state _unused_)
{
	assert_rule_after(AFTER(DW_CFA_undefined, RIP), "root");
}

static struct debug_info *open_lines(struct elf_writer *elf)
{
	struct elf_file *file = NULL;
	struct debug_info *info = NULL;

	assert_ok(elf_writer_open(elf, &file));
	assert_ok(debug_info_open(file, "program", &finder, &info));
	return info;
}

/* @expected has a digit for the line of each address from @start on, or 0 for no line. */
static void assert_lines(struct elf_writer *elf, uint64_t start, const char *expected)
{
	struct debug_info *info = open_lines(elf);
	_cleanup_vec_ source_frames frames = {};
	char found[64] = "";

	for (size_t i = 0; expected[i]; i++) {
		debug_info_lookup(info, start + i, &frames);
		found[i] = (char)('0' + frames.items->line);
	}
	assert_ok(debug_info_damage(info));
	debug_info_close(info);
	assert_string_equal(found, expected);
}

static void every_version_of_line_table_is_read_in_either_byte_order(void **state _unused_)
{
	_cleanup_vec_ source_frames frames = {};

	for (int i = 0; i < 8; i++) {
		_cleanup_elf_writer_ struct elf_writer elf = { .is_32_bit = i % 2,
							       .big_endian = i % 2 };

		elf_add_code(&elf, ".text", TEXT, 16);
		dwarf_add_lines(&elf, 2 + i / 2,
				{ "a.c",
				  ROWS({ TEXT + 1, 7 }, { TEXT + 3, 2 }, { TEXT + 4, END }) },
				{ "lib/b.c", ROWS({ TEXT + 6, 5 }, { TEXT + 8, END }) });
		assert_lines(&elf, TEXT, "077200550");
		struct debug_info *info = open_lines(&elf);

		debug_info_lookup(info, TEXT + 6, &frames);
		assert_string_equal(frames.items->file, "/src/lib/b.c");
		debug_info_close(info);
	}
}

static void the_last_row_at_an_address_counts_and_sequences_may_be_unsorted(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};

	elf_add_code(&elf, ".text", TEXT, 16);
	dwarf_add_lines(&elf, 4,
			{ "a.c", ROWS({ TEXT + 4, 1 }, { TEXT + 4, 2 }, { TEXT + 6, 9 },
				      { TEXT + 6, END }, { TEXT, 3 }, { TEXT + 4, END }) });
	assert_lines(&elf, TEXT, "33332200");
}

/* Linkers leave a discarded function's rows at 0, at 1, or just below 0. */
static void a_discarded_function_does_not_cover_real_code(void **state _unused_)
{
	static const uint64_t places[] = { 0, 1, -1, -2 };

	array_for_each(place, places) {
		_cleanup_elf_writer_ struct elf_writer elf = {};

		elf_add_code(&elf, ".text", TEXT, 16);
		dwarf_add_lines(&elf, 5,
				{ "a.c",
				  ROWS({ TEXT, 1 }, { TEXT + 8, END }, { *place, 8 },
				       { *place + TEXT + 4, 9 }, { *place + TEXT + 12, END }) });
		assert_lines(&elf, TEXT, "111111110000");
	}
}

static void code_at_address_0_has_lines_only_if_one_sequence_claims_it(void **state _unused_)
{
	const struct unit_spec units[] = { { "kept.c", ROWS({ 0, 1 }, { 2, END }) },
					   { "discarded.c", ROWS({ 0, 9 }, { 4, END }) } };

	for (size_t count = 1; count <= 2; count++) {
		_cleanup_elf_writer_ struct elf_writer elf = { .type = ET_EXEC };

		elf_add_code(&elf, ".text", 0, 16);
		elf_add_function(&elf, "reset", 0, 2);
		dwarf_add_lines_list(&elf, 4, units, count);
		assert_lines(&elf, 0, count == 1 ? "1100" : "0000");
	}
}

static void a_truncated_line_table_is_reported_and_gives_no_line(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};
	_cleanup_vec_ source_frames frames = {};

	elf_add_code(&elf, ".text", TEXT, 16);
	dwarf_add_lines(&elf, 4, { "a.c", ROWS({ TEXT, 1 }, { TEXT + 8, END }) });
	vec_last(&elf.sections)->sh_size -= 2;
	struct debug_info *info = open_lines(&elf);

	debug_info_lookup(info, TEXT, &frames);
	assert_int_equal(frames.items->line, 0);
	assert_fails(debug_info_damage(info), "is damaged");
	debug_info_close(info);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_tables_follow_a_prologue_and_an_early_return),
		cmocka_unit_test(debug_frame_covers_what_eh_frame_leaves_out),
		cmocka_unit_test(an_arm64_leaf_keeps_its_return_address_in_a_register),
		cmocka_unit_test(simple_expressions_become_plain_rules),
		cmocka_unit_test(a_rule_that_does_not_fit_is_never_approximated),
		cmocka_unit_test(an_invalid_instruction_gives_no_rule),
		cmocka_unit_test(an_undefined_return_address_ends_the_stack),
		cmocka_unit_test(every_version_of_line_table_is_read_in_either_byte_order),
		cmocka_unit_test(the_last_row_at_an_address_counts_and_sequences_may_be_unsorted),
		cmocka_unit_test(a_discarded_function_does_not_cover_real_code),
		cmocka_unit_test(code_at_address_0_has_lines_only_if_one_sequence_claims_it),
		cmocka_unit_test(a_truncated_line_table_is_reported_and_gives_no_line),
	};

	return cmocka_run_group_tests_name("dwarf", tests, NULL, NULL);
}
