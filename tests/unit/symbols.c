// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/unit/support.h"

#include "symbols/arch.h"
#include "symbols/jit/map.h"
#include "symbols/kernel/guest.h"
#include "symbols/kernel/symbols.h"

/* A letter for each address from 0: the first of its name, * for bounds alone, - for nothing. */
static void assert_layout(struct symtab *symtab, const char *expected)
{
	char found[64] = "";

	symtab_finish(symtab);
	for (size_t address = 0; expected[address]; address++) {
		const struct symbol *symbol = symtab_find(symtab, address);

		found[address] = (symbol ? symbol->name ?: "*" : "-")[0];
	}
	assert_string_equal(found, expected);
	symtab_deinit(symtab);
}

static void a_sizeless_symbol_ends_at_the_next_function(void **state _unused_)
{
	struct symtab symtab = {};

	symtab_add(&symtab, (struct symbol){ 1, 0, 20, "asm", .rank = RANK_GLOBAL });
	symtab_add(&symtab, (struct symbol){ .start = 4, .size = 2 });
	symtab_add(&symtab, (struct symbol){ 8, 4, 20, "function", .rank = RANK_LOCAL });
	symtab_add(&symtab, (struct symbol){ 8, 0, 20, "mark", .rank = RANK_GLOBAL });
	symtab_add(&symtab, (struct symbol){ 10, 0, 20, "label", .rank = RANK_LOCAL });
	symtab_add(&symtab, (struct symbol){ .start = 8, .size = 4 });
	symtab_add(&symtab, (struct symbol){ 14, 0, 16, "tail", .rank = RANK_LOCAL });
	assert_layout(&symtab, "-aaa**--ffff--tt--");
}

static void aliases_go_by_binding_then_underscores(void **state _unused_)
{
	struct symtab symtab = {};

	symtab_add(&symtab, (struct symbol){ 0, 1, 9, "local", .rank = RANK_LOCAL });
	symtab_add(&symtab, (struct symbol){ 0, 1, 9, "weak", .rank = RANK_WEAK });
	symtab_add(&symtab, (struct symbol){ 1, 1, 9, "weak", .rank = RANK_WEAK });
	symtab_add(&symtab, (struct symbol){ 1, 1, 9, "_g", .rank = RANK_GLOBAL });
	symtab_add(&symtab, (struct symbol){ 1, 1, 9, "global", .rank = RANK_GLOBAL });
	assert_layout(&symtab, "wg-");
}

static const char *jit_name(const struct jit_map *map, uint64_t address, int64_t time)
{
	bool ambiguous;
	const struct jit_code *code = jit_map_find(map, address, time, &ambiguous);

	return code ? code->symbol.name : ambiguous ? "ambiguous" : "none";
}

static void a_jit_name_holds_for_its_time(void **state _unused_)
{
	static const char first[] =
		"0x1000 800 old name\r\nrubbish\n2000 ffffffffffffffff huge\n30",
			  second[] = "1400 10 new\n";
	_Atomic uint64_t memory = 0;
	_cleanup_(jit_map_deinit) struct jit_map map = { .all_memory = &memory };

	assert_int_equal(jit_map_add(&map, cursor_over(first, strlen(first)), 10, 20),
			 strlen(first) - 2);
	jit_map_add(&map, cursor_over(second, strlen(second)), 30, 40);
	assert_string_equal(jit_name(&map, 0x1400, 5), "none");
	assert_string_equal(jit_name(&map, 0x1400, 25), "old name");
	assert_string_equal(jit_name(&map, 0x1400, 35), "ambiguous");
	assert_string_equal(jit_name(&map, 0x1400, 45), "new");
	assert_string_equal(jit_name(&map, 0x1410, 45), "old name");
	assert_string_equal(jit_name(&map, 0x2000, 45), "none");
}

static void jit_maps_share_one_limit(void **state _unused_)
{
	static const char line[] = "1000 10 name\n";
	_Atomic uint64_t memory = 0;
	struct jit_map first = { .all_memory = &memory }, second = first;

	jit_map_add(&first, cursor_over(line, strlen(line)), 10, 20);
	memory += GIB;
	jit_map_add(&second, cursor_over(line, strlen(line)), 10, 20);
	assert_string_equal(jit_name(&first, 0x1000, 25), "name");
	assert_string_equal(jit_name(&second, 0x1000, 25), "ambiguous");
	jit_map_deinit(&first);
	jit_map_deinit(&second);
	assert_int_equal(memory, GIB);
}

static void a_symbol_list_reads_however_it_was_saved(void **state _unused_)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols kernel = {};
	FILE *file = fopen("System.map", "w");

	fputs("\xef\xbb\xbf"
	      "FFFF0100 T _stext\r\n\r\n  ffff0100\u00a0 t first\u00a0\r\nffff0200 T __sched_text_start\r\n"
	      "ffff0200 t __schedule\r\nffff0300 T _etext\r\nffff0250 t other\t[module]",
	      file);
	fclose(file);
	assert_ok(kernel_symbols_load("System.map", &kernel));
	assert_string_equal(symtab_find(&kernel.symtab, 0xffff01ff)->name, "first");
	assert_string_equal(symtab_find(&kernel.symtab, 0xffff02ff)->name, "__schedule");
	assert_null(symtab_find(&kernel.symtab, 0xffff0300));
}

static void check_kallsym(const struct kallsym *symbol, void *data)
{
	size_t *count = data;

	assert_int_equal(symbol->type, 'T');
	assert_string_equal(symbol->name, "f");
	assert_int_equal(symbol->address, X86_KERNEL_START + 16 * (*count)++);
}

static void put_number(buffer *image, uint32_t value, size_t size)
{
	for (size_t byte = 0; byte < size; byte++)
		vec_push(image, (char)(value >> 8 * byte));
}

/* The tests of real kernels have the layouts of Linux 6 only. */
static void kallsyms_offsets_may_count_from_their_own_place(void **state _unused_)
{
	enum {
		COUNT = 256,
		DISTANCE = 0x100000
	};
	_cleanup_vec_ buffer image = {};
	size_t count = 0;

	put_number(&image, 0, 4); /* so that no table is aligned to 8 bytes */
	put_number(&image, COUNT, 4);
	for (int i = 0; i < COUNT; i++)
		buffer_puts(&image, "\2Tf");
	put_number(&image, 0, 4); /* the one marker */
	for (int token = 0; token < 256; token++)
		put_number(&image, token ?: '?', 2);
	for (int token = 0; token < 256; token++)
		put_number(&image, 2 * token, 2);
	for (int i = 0; i < COUNT; i++)
		put_number(&image, 16 * i - DISTANCE - image.len, 4);
	assert_null(kallsyms_decode(buffer_cursor(&image), X86_KERNEL_START + DISTANCE,
				    check_kallsym, &count));
	assert_int_equal(count, COUNT);
}

/* @expected has an x for each byte of @text at which an interrupt can land. */
static void assert_starts(struct kernel_symbols *symbols, const char *text, const char *expected)
{
	size_t size = strlen(expected);
	_cleanup_free_ char *found = xcalloc(size + 1, 1);

	symtab_finish(&symbols->symtab);
	_cleanup_(guest_kernel_putp) struct guest_kernel *kernel =
		guest_kernel_create(NULL, symbols, cursor_over(text, size));

	for (size_t at = 0; at < size; at++)
		found[at] = kernel->starts[at / 8] & BIT(at % 8) ? 'x' : '-';
	assert_string_equal(found, expected);
}

static void a_rewritten_call_may_be_interrupted_anywhere(void **state _unused_)
{
	static const char text[] = "\xff\x15\0\0\0\0"	  /* paravirtual */
				   "\xe8\x0c\0\0\0"	  /* to the retpoline */
				   "\x2e\xe8\x06\0\0\0"	  /* likewise */
				   "\xe8\xea\xff\xff\xff" /* to a function */
				   "\xc3"
				   "\xff\xe0";
	const uint64_t start = X86_KERNEL_START;
	struct kernel_symbols symbols = { .stext = start, .etext = start + 25 };

	symtab_add(&symbols.symtab,
		   (struct symbol){ start, 23, 0, "function", .rank = RANK_GLOBAL });
	symtab_add(&symbols.symtab, (struct symbol){ start + 23, 2, 0, "__x86_indirect_thunk_rax",
						     .rank = RANK_GLOBAL });
	assert_starts(&symbols, text, "xxxxxxxxxxxxxxxxxx----xx-");
}

static void padding_is_never_interrupted(void **state _unused_)
{
	static const char text[] = "\x00\xd0"	  /* add %dl,%al */
				   "\x53\x90\xc3" /* push, nop, ret */
				   "\xcc\xcc"
				   "\x90\x90\x90"
				   "\0\0\0\0";
	const uint64_t start = X86_KERNEL_START;
	struct kernel_symbols symbols = { .stext = start, .etext = start + 14 };

	symtab_add(&symbols.symtab,
		   (struct symbol){ start, 14, 0, "function", .rank = RANK_GLOBAL });
	assert_starts(&symbols, text, "x-xxx--x------");
}

static void an_address_of_another_boot_gets_no_name_by_chance(void **state _unused_)
{
	_cleanup_(kaslr_search_deinit) struct kaslr_search search = {};
	_cleanup_vec_ buffer text = {};
	const uint64_t start = X86_KERNEL_START, other = start + 3000;

	while (text.len < 3600)
		buffer_puts(&text, "\x48\x89\xe5");
	struct kernel_symbols symbols = { .stext = start, .etext = start + text.len };

	symtab_add(&symbols.symtab,
		   (struct symbol){ start, text.len, 0, "function", .rank = RANK_GLOBAL });
	symtab_finish(&symbols.symtab);
	_cleanup_(guest_kernel_putp) struct guest_kernel *kernel =
		guest_kernel_create(NULL, &symbols, buffer_cursor(&text));

	for (uint64_t address = start; address < other + 30; address += address < other ? 3 : 1)
		kaslr_search_observe(&search, address);
	kaslr_search_offer(&search, kernel, false);
	assert_true(kaslr_search_settle(&search));
	assert_true(kaslr_search_covers(&search, other + 3));
	kaslr_search_doubt_other_boots(&search);
	for (uint64_t address = other; address < other + 30; address++)
		assert_false(kaslr_search_covers(&search, address));
	for (uint64_t address = start; address < other - 30; address += 3)
		assert_true(kaslr_search_covers(&search, address));
}

static void a_signature_is_stripped_at_every_address_size(void **state _unused_)
{
	static const int sizes[] = { 36, 39, 42, 47, 48, 52 };

	array_for_each(bits, sizes) {
		uint64_t signature = BIT(55) - BIT(*bits), stack = BIT(*bits) - 0x12340;
		uint64_t library = stack - 256 * MIB, mask = arch_code_mask(&arch_arm64, stack);

		assert_int_equal((library | signature) & mask, library);
		assert_int_equal((0x400123 | signature) & mask, 0x400123);
		assert_int_equal(arch_code_mask(&arch_arm64, stack | BIT(58)), mask);
	}
	assert_int_equal(arch_code_mask(&arch_x86_64, 0x7ffc0000), UINT64_MAX);
	assert_int_equal(arch_code_mask(&arch_i386, 0x7ffc0000), UINT32_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sizeless_symbol_ends_at_the_next_function),
		cmocka_unit_test(aliases_go_by_binding_then_underscores),
		cmocka_unit_test(a_jit_name_holds_for_its_time),
		cmocka_unit_test(jit_maps_share_one_limit),
		cmocka_unit_test(a_symbol_list_reads_however_it_was_saved),
		cmocka_unit_test(kallsyms_offsets_may_count_from_their_own_place),
		cmocka_unit_test(a_rewritten_call_may_be_interrupted_anywhere),
		cmocka_unit_test(padding_is_never_interrupted),
		cmocka_unit_test(an_address_of_another_boot_gets_no_name_by_chance),
		cmocka_unit_test(a_signature_is_stripped_at_every_address_size),
	};

	return cmocka_run_group_tests_name("symbols", tests, enter_scratch_directory,
					   leave_scratch_directory);
}
