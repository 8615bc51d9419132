// SPDX-License-Identifier: GPL-2.0-or-later
/* The symbols and build ids of odd ELF files. */
#include "tests/unit/support.h"

#include "symbols/elf/symbols.h"
#include "tests/writers/dwarf.h"

#define TEXT 0x1000

static const struct elf_writer every_layout[] = {
	{ .machine = EM_X86_64 },
	{ .machine = EM_386, .is_32_bit = true },
	{ .machine = EM_PPC, .is_32_bit = true, .big_endian = true },
	{ .machine = EM_S390, .big_endian = true },
};

static struct elf_file *open_file(struct elf_writer *elf)
{
	struct elf_file *file = NULL;

	assert_ok(elf_writer_open(elf, &file));
	return file;
}

/*
 * @expected has a character for each address from TEXT on: the first letter of the function's name,
 * * for a function that has bounds but no name, or - for no function.
 */
static void assert_symtab(struct symtab *symtab, const char *expected)
{
	char found[64] = "";

	for (size_t i = 0; expected[i]; i++) {
		const struct symbol *symbol = symtab_find(symtab, TEXT + i);

		found[i] = (symbol ? symbol->name ?: "*" : "-")[0];
	}
	symtab_deinit(symtab);
	assert_string_equal(found, expected);
}

static void assert_functions(struct elf_writer *elf, const char *expected)
{
	_cleanup_elf_ struct elf_file *file = open_file(elf);
	struct symtab symtab = {};

	assert_ok(elf_symbols_load(file, NULL, &symtab));
	assert_symtab(&symtab, expected);
}

static void assert_name_at(struct elf_writer *elf, uint64_t address, const char *expected)
{
	_cleanup_elf_ struct elf_file *file = open_file(elf);
	_cleanup_(symtab_deinit) struct symtab symtab = {};

	assert_ok(elf_symbols_load(file, NULL, &symtab));
	const struct symbol *symbol = symtab_find(&symtab, address);

	assert_string_equal(symbol ? symbol->name : "no symbol", expected);
}

static void assert_build_id(struct elf_writer *elf, const char *expected)
{
	_cleanup_elf_ struct elf_file *file = open_file(elf);

	assert_string_equal(file->build_id.hex, expected);
}

static void every_word_size_and_byte_order_is_read(void **state _unused_)
{
	array_for_each(layout, every_layout) {
		_cleanup_elf_writer_ struct elf_writer elf = *layout;

		elf_add_code(&elf, ".text", TEXT, 16);
		elf_add_function(&elf, "a", TEXT + 1, 2);
		elf_add_function(&elf, "b", TEXT + 4, 2, STB_GLOBAL, .dynamic = true);
		elf_add_note(&elf, "GNU", NT_GNU_BUILD_ID, BYTES("\x01\x23\xab\xcd"));
		dwarf_add_eh_frame(&elf, 0x2000, { .start = TEXT + 7, .size = 3 });
		assert_functions(&elf, "-aa-bb-***-");
		assert_build_id(&elf, "0123abcd");
	}
}

static void only_symbols_of_code_name_functions(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};
	uint16_t data =
		elf_add_section(&elf, ".data", .flags = SHF_ALLOC, .address = TEXT, .size = 2);

	elf_add_code(&elf, ".text", TEXT + 2, 16);
	elf_add_function(&elf, "data", TEXT, 2, .section = data);
	elf_add_symbol(&elf, "object", TEXT + 2, 1, .type = STT_OBJECT);
	elf_add_function(&elf, "absolute", TEXT + 3, 1, .section = SHN_ABS);
	elf_add_function(&elf, "no such section", TEXT + 4, 1, .section = 99);
	elf_add_symbol(&elf, "ifunc", TEXT + 5, 1, .type = STT_GNU_IFUNC);
	elf_add_symbol(&elf, "untyped", TEXT + 6, 1);
	assert_functions(&elf, "-----iu-");
}

static void a_symbol_without_a_size_ends_with_its_section(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};

	elf_add_code(&elf, ".init", TEXT, 3);
	elf_add_code(&elf, ".text", TEXT + 3, 6);
	elf_add_symbol(&elf, "init", TEXT);
	elf_add_function(&elf, "f", TEXT + 6, 1);
	assert_functions(&elf, "iii---f--");
}

/* .dynsym lists only exported functions, so anything may follow one. */
static void a_dynamic_symbol_without_a_size_names_nothing(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};

	elf_add_code(&elf, ".text", TEXT, 8);
	elf_add_function(&elf, "mark", TEXT, 0, STB_GLOBAL, .dynamic = true);
	elf_add_function(&elf, "f", TEXT + 4, 2, STB_GLOBAL, .dynamic = true);
	assert_functions(&elf, "----ff--");
}

static void assembler_labels_do_not_split_a_function(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = { .machine = EM_AARCH64 };

	elf_add_code(&elf, ".text", TEXT, 6);
	elf_add_symbol(&elf, "f", TEXT);
	elf_add_symbol(&elf, "$x", TEXT + 1);
	elf_add_symbol(&elf, ".L3", TEXT + 2);
	elf_add_symbol(&elf, ".annobin_f.c", TEXT + 3);
	assert_functions(&elf, "ffffff-");
}

static void the_thumb_bit_is_not_part_of_an_address(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = { .machine = EM_ARM, .is_32_bit = true };

	elf_add_code(&elf, ".text", TEXT, 8);
	elf_add_function(&elf, "thumb", TEXT + 2 + 1, 2);
	elf_add_function(&elf, "arm", TEXT + 4, 2);
	assert_functions(&elf, "--ttaa--");
}

static void a_version_is_not_part_of_a_name(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};

	elf_add_code(&elf, ".text", TEXT, 8);
	elf_add_function(&elf, "memcpy@@GLIBC_2.14", TEXT, 1);
	elf_add_function(&elf, "@odd", TEXT + 1, 1);
	assert_name_at(&elf, TEXT, "memcpy");
	assert_name_at(&elf, TEXT + 1, "@odd");
}

static void the_sections_of_a_module_do_not_overlap(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = { .type = ET_REL };
	uint16_t text = elf_add_code(&elf, ".text", 0, 8);
	uint16_t init = elf_add_code(&elf, ".init.text", 0, 8);

	elf_add_function(&elf, "in_init", 0, 8, STB_GLOBAL, .section = init);
	elf_add_function(&elf, "in_text", 0, 4, .section = text);
	assert_name_at(&elf, 0, "in_text");
	assert_name_at(&elf, 4, "no symbol");
}

static void eh_frame_gives_bounds_in_each_encoding(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};

	elf_add_code(&elf, ".text", TEXT, 16);
	/* The table is before the code, so that relative addresses are positive. */
	dwarf_add_eh_frame(&elf, 0x200, { .start = TEXT + 6, .size = 2, .has_personality = true },
			   { .start = TEXT + 3, .size = 2, .absolute_addresses = true },
			   { .start = TEXT + 9, .size = 0 },
			   { .start = TEXT, .size = 2, .is_signal_frame = true });
	assert_functions(&elf, "**-**-**---");
}

static void a_debug_file_names_code_that_it_does_not_hold(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer binary = {}, debug = {};
	struct symtab symtab = {};

	elf_add_code(&binary, ".text", TEXT, 8);
	elf_add_function(&binary, "exported", TEXT, 2, STB_GLOBAL, .dynamic = true);
	elf_add_code(&debug, ".text", TEXT, 8, .type = SHT_NOBITS);
	elf_add_function(&debug, "static", TEXT + 2, 2);
	_cleanup_elf_ struct elf_file *binary_file = open_file(&binary);
	_cleanup_elf_ struct elf_file *debug_file = open_file(&debug);

	assert_ok(elf_symbols_load(binary_file, debug_file, &symtab));
	assert_false(symtab.stripped);
	assert_symtab(&symtab, "eess-");
}

static void an_unreadable_symtab_leaves_the_dynamic_symbols(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};
	struct symtab symtab = {};

	elf_add_code(&elf, ".text", TEXT, 8);
	elf_add_section(&elf, ".symtab", SHT_SYMTAB, .size = 2 * sizeof(Elf64_Sym), .link = 99);
	elf_add_function(&elf, "exported", TEXT, 2, STB_GLOBAL, .dynamic = true);
	_cleanup_elf_ struct elf_file *file = open_file(&elf);

	assert_fails(elf_symbols_load(file, NULL, &symtab), "cannot read its symbols");
	assert_true(symtab.stripped);
	assert_symtab(&symtab, "ee-");
}

static void a_build_id_is_found_among_other_notes_and_without_sections(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = { .omit_section_headers = true };

	elf_add_note(&elf, "Xen", NT_GNU_BUILD_ID, BYTES("wrong"));
	elf_add_note(&elf, "GNU", NT_GNU_ABI_TAG, BYTES("wrong"));
	elf_add_note(&elf, "GNU", NT_GNU_BUILD_ID, BYTES("\xfe\xed\x01"));
	assert_build_id(&elf, "feed01");
}

/* Two builds could differ only in the part that would be dropped. */
static void an_overlong_build_id_is_ignored_and_not_shortened(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};
	char id[BUILD_ID_MAX_BYTES + 1] = "long";

	elf_add_note(&elf, "GNU", NT_GNU_BUILD_ID, cursor_over(id, sizeof(id)));
	assert_build_id(&elf, "");
}

static void each_segment_maps_offsets_to_its_own_addresses(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};
	uint64_t address;

	elf_add_code(&elf, ".text", 0x401100, 8);
	elf_add_code(&elf, ".far", 0x7000200, 8);
	_cleanup_elf_ struct elf_file *file = open_file(&elf);

	assert_true(elf_offset_to_address(&file->segments, 0x107, &address));
	assert_int_equal(address, 0x401107);
	assert_false(elf_offset_to_address(&file->segments, 0x108, &address));
	assert_true(elf_offset_to_address(&file->segments, 0x200, &address));
	assert_int_equal(address, 0x7000200);
}

static void a_file_truncated_anywhere_gives_no_wrong_name(void **state _unused_)
{
	_cleanup_elf_writer_ struct elf_writer elf = {};
	size_t refused = 0;

	elf_add_code(&elf, ".text", 0x100, 8);
	elf_add_function(&elf, "function", 0x100, 4);
	assert_name_at(&elf, 0x100, "function");
	while (--elf.file.len) {
		_cleanup_elf_ struct elf_file *file = NULL;
		_cleanup_(symtab_deinit) struct symtab symtab = {};

		refused += failed(elf_writer_open(&elf, &file) ?:
					  elf_symbols_load(file, NULL, &symtab));
		const struct symbol *symbol = symtab_find(&symtab, 0x100);

		assert_string_equal(symbol ? symbol->name : "function", "function");
	}
	assert_true(refused > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_word_size_and_byte_order_is_read),
		cmocka_unit_test(only_symbols_of_code_name_functions),
		cmocka_unit_test(a_symbol_without_a_size_ends_with_its_section),
		cmocka_unit_test(a_dynamic_symbol_without_a_size_names_nothing),
		cmocka_unit_test(assembler_labels_do_not_split_a_function),
		cmocka_unit_test(the_thumb_bit_is_not_part_of_an_address),
		cmocka_unit_test(a_version_is_not_part_of_a_name),
		cmocka_unit_test(the_sections_of_a_module_do_not_overlap),
		cmocka_unit_test(eh_frame_gives_bounds_in_each_encoding),
		cmocka_unit_test(a_debug_file_names_code_that_it_does_not_hold),
		cmocka_unit_test(an_unreadable_symtab_leaves_the_dynamic_symbols),
		cmocka_unit_test(a_build_id_is_found_among_other_notes_and_without_sections),
		cmocka_unit_test(an_overlong_build_id_is_ignored_and_not_shortened),
		cmocka_unit_test(each_segment_maps_offsets_to_its_own_addresses),
		cmocka_unit_test(a_file_truncated_anywhere_gives_no_wrong_name),
	};

	return cmocka_run_group_tests_name("elf", tests, NULL, NULL);
}
