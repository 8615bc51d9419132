// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/unit/support.h"

#include <locale.h>

#include "base/hash_table.h"
#include "base/parse.h"
#include "base/range_map.h"
#include "base/text/escape.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "base/text/typed_file.h"
#include "base/text/width.h"

static void table_agrees_with_an_array(void **state _unused_)
{
	HASH_TABLE(struct {
		uint32_t key;
		uint32_t value;
	})
	table = {};
	uint32_t expected[500] = {};
	uint64_t seed = 1;

	for (uint32_t step = 1; step < 100000; step++) {
		uint32_t key = next_random(&seed) % ARRAY_SIZE(expected);
		typeof(table.items) item = hash_find(&table, key);

		assert_int_equal(item ? item->value : 0, expected[key]);
		expected[key] = item && next_random(&seed) % 2 ? 0 : step;
		if (expected[key])
			hash_get(&table, key)->value = step;
		else if (item)
			hash_remove(&table, item);
	}
	hash_deinit(&table);
}

static void sorting_by_address_is_stable(void **state _unused_)
{
	_cleanup_vec_ range_map items = {};
	uint64_t seed = 2;

	for (uint32_t i = 0; i < 5000; i++)
		vec_push(&items,
			 { (uint64_t)(next_random(&seed) % 64) << next_random(&seed) % 58, 0, i });
	vec_sort_by_address(&items);
	for (size_t i = 1; i < items.len; i++) {
		const struct range *a = &items.items[i - 1], *b = &items.items[i];

		assert_true(a->start < b->start || (a->start == b->start && a->value < b->value));
		assert_true(vec_rank(&items, start, b->start) > i);
	}
}

static void the_innermost_range_wins(void **state _unused_)
{
	static const char expected[] = "-aabbccbaa--ee-";
	_cleanup_vec_ range_map map = {};

	range_map_add(&map, 5, 7, 'c');
	range_map_add(&map, 1, 10, 'a');
	range_map_add(&map, 12, 14, 'e');
	range_map_add(&map, 12, 14, 'd');
	range_map_add(&map, 3, 8, 'b');
	range_map_finish(&map);
	for (uint64_t address = 0; expected[address]; address++) {
		const struct range *range = vec_find_range(&map, address);

		assert_int_equal(range ? range->value : '-', expected[address]);
	}
}

static void a_cursor_stays_in_bounds(void **state _unused_)
{
	struct cursor c = cursor_over("\1\2\3\4\5", 5), big = c;

	big.big_endian = true;
	assert_int_equal(cursor_uint(&big, 3), 0x010203);
	assert_int_equal(cursor_u32(&c), 0x04030201);
	assert_false(c.bad);
	assert_true(cursor_array(&big, UINT64_MAX / 2 + 1, 2).bad);
	assert_int_equal(cursor_u16(&c), 0);
	assert_true(c.bad);
	c = cursor_over("ab", 2);
	assert_string_equal(cursor_string(&c), "");
	assert_true(c.bad);
}

static void values_parse_as_people_type_them(void **state _unused_)
{
	struct cpu_set cpus;
	uint64_t number;
	int64_t ns;

	assert_true(parse_u64(" 010 ", &number) && number == 10);
	assert_true(parse_u64("0X1f", &number) && number == 31);
	assert_false(parse_u64("-1", &number) || parse_u64("1x", &number) ||
		     parse_u64("", &number));
	assert_false(parse_u64("18446744073709551616", &number));
	assert_true(parse_count("2.5 kHz", &number) && number == 2500);
	assert_true(parse_size("4MiB", &number) && number == 4 * MIB);
	assert_true(parse_duration("1H30m", &ns) && ns == 5400 * NS_PER_S);
	assert_true(parse_duration("1.5", &ns) && ns == 1500 * NS_PER_MS);
	assert_false(parse_duration("5 parsecs", &ns) || parse_duration("999999999d", &ns));
	assert_true(parse_cpu_set("0, 2-4,200", &cpus) && cpu_set_count(&cpus) == 5);
	assert_int_equal(cpu_set_next(&cpus, 5), 200);
	assert_false(parse_cpu_set("4096", &cpus) || parse_cpu_set("3-1", &cpus));
}

static void text_is_made_safe_and_short(void **state _unused_)
{
	_cleanup_free_ char *safe = text_printable("é\033[m\xc2\x9b\xc0\x80\xff");
	char name[] = "名前::a_long_function_name";

	assert_string_equal(safe, "é\\x1b[m\\xc2\\x9b\\xc0\\x80\\xff");
	text_shorten(name, 14);
	assert_string_equal(name, "名前..ion_name");
	assert_string_equal(format_count(1234567).text, "1,234,567");
	assert_string_equal(format_count_of(1, "sample").text, "1 sample");
	assert_string_equal(format_count_of(0, "time").text, "0 times");
	assert_string_equal(format_count_of(1001, "time").text, "1,001 times");
}

static void widths_do_not_depend_on_the_locale(void **state _unused_)
{
	static const struct {
		const char *text;
		size_t width;
	} cases[] = {
		{ "na\u00efve", 5 },
		{ "\u540d\u524d", 4 },
		{ "e\u0301", 1 },	     /* a combining accent */
		{ "\u0e19\u0e49\u0e33", 2 }, /* Thai, with a tone mark */
		{ "\u304b\u3099", 2 },	     /* kana, with a combining voicing mark */
		{ "\u26a1", 2 },	     /* an emoji below U+1F300 */
		{ "\U0001f700", 1 },	     /* a narrow symbol above it */
		{ "\ua730", 1 },	     /* a Latin letter between the CJK blocks */
		{ "\uf900", 2 },
		{ "\u200b", 0 },
	};
	static const char *const locales[] = { "C.UTF-8", "C" };

	array_for_each(locale, locales) {
		assert_non_null(setlocale(LC_ALL, *locale));
		array_for_each(c, cases)
			assert_int_equal(text_width(c->text), c->width);
	}
}

static void trimming_removes_every_kind_of_space(void **state _unused_)
{
	char pasted[] = "\u00a0 \u3000\tvoil\u00e0\u00a0\u2026\u202f\u200b \r",
	     invalid[] = "\xa0x\xa0 ";
	char blank[] = "\u2003 \u00a0";
	uint64_t size;

	assert_string_equal(text_trim(pasted), "voil\u00e0\u00a0\u2026");
	assert_string_equal(text_trim(invalid), "\xa0x\xa0");
	assert_string_equal(text_trim(blank), "");
	assert_true(parse_size("4\u00a0MiB", &size) && size == 4 * MIB);
}

static void a_typed_file_changes_only_in_its_line_ends(void **state _unused_)
{
	_cleanup_vec_ buffer text = {};

	buffer_puts(&text, BYTE_ORDER_MARK "a\u00a0b\r\nc\rd\n");
	assert_ok(text_normalize(&text));
	assert_string_equal(buffer_string(&text), "a\u00a0b\nc\nd\n");
	buffer_append(&text, "e", 2);
	_cleanup_error_ struct error *err = text_normalize(&text);

	assert_string_equal(err ? err->cause : "", "line 4 is not UTF-8 text");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_agrees_with_an_array),
		cmocka_unit_test(sorting_by_address_is_stable),
		cmocka_unit_test(the_innermost_range_wins),
		cmocka_unit_test(a_cursor_stays_in_bounds),
		cmocka_unit_test(values_parse_as_people_type_them),
		cmocka_unit_test(text_is_made_safe_and_short),
		cmocka_unit_test(widths_do_not_depend_on_the_locale),
		cmocka_unit_test(trimming_removes_every_kind_of_space),
		cmocka_unit_test(a_typed_file_changes_only_in_its_line_ends),
	};

	return cmocka_run_group_tests_name("base", tests, NULL, NULL);
}
