// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/kallsyms.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/text/split.h"

static bool is_visible_ascii(char c)
{
	return c > ' ' && c <= '~';
}

static char *next_word(char **rest)
{
	char *word = *rest;

	/* Visible ASCII is nearly all of the text, and needs no decoding. */
	if (!is_visible_ascii(*word))
		word = skip_spaces(word);
	char *end = word;

	while (is_visible_ascii(*end) || (*end && !space_length(end)))
		end++;
	*rest = end + (*end == ' ' ? 1 : space_length(end));
	*end = '\0';
	return word;
}

/* There are some 100,000 of these at every start, and strtoull() is slow. */
static bool parse_address(const char *s, uint64_t *ret)
{
	uint64_t address = 0;

	for (; isxdigit((uint8_t)*s); s++)
		address = address << 4 | ((*s & 15) + (*s > '9' ? 9 : 0));
	*ret = address;
	return !*s;
}

size_t kallsyms_parse(char *text, kallsym_fn *fn, void *data)
{
	size_t first_bad = 0;

	for (size_t number = 1; text; number++) {
		char *line = text;

		text = strchr(line, '\n');
		if (text)
			*text++ = '\0';
		char *address = next_word(&line), *type = next_word(&line);
		char *name = next_word(&line), *module = next_word(&line);
		struct kallsym symbol = { .type = *type, .name = name };

		if (!*name || type[1] || !parse_address(address, &symbol.address)) {
			/* nm gives no address for a symbol that is not defined. */
			if (!first_bad && *address && *address != '#' &&
			    (address[1] || !strchr("Uvw", *address)))
				first_bad = number;
			continue;
		}
		if (*module == '[' && ends_with(module, "]")) {
			module[strlen(module) - 1] = '\0';
			symbol.module = module + 1;
		}
		fn(&symbol, data);
	}
	return first_bad;
}

/*
 * The tables come in this order:
 *
 *   before Linux 6.4:  offsets, base, count, names, markers, [sequence], tokens, token index
 *   from Linux 6.4:    count, names, markers, tokens, token index, offsets, base, sequence
 *   from Linux 7.0:    the same with no base, as each offset counts from its own place
 *
 * Each is aligned to 8 bytes where there is a base, and otherwise to 4.
 *
 * A name is a length and that many token numbers, and starts with the symbol's type. A marker gives
 * the place of every 256th name.
 */
#define ANY_BASE UINT64_C(0xffff800000000000)
#define NR_TOKENS 256
#define NAMES_PER_MARKER 256
#define MIN_SYMBOLS 256
#define MAX_SYMBOLS (2 << 20)
#define MAX_NAMES_SIZE (64 * MIB)
#define MAX_TOKEN_SIZE 512
/* Bounds the search, which an image full of near misses could otherwise drag out. */
#define SEARCH_BUDGET (200 << 20)

struct tables {
	struct cursor image;
	uint64_t image_address;
	bool has_base;
	const char *tokens[NR_TOKENS];
	size_t tokens_at, token_index_end;
	size_t count_at, offsets_at;
	uint32_t count;
	uint64_t base;
	bool absolute_per_cpu;
	int64_t budget;
};

static size_t alignment(const struct tables *t)
{
	return t->has_base ? 8 : 4;
}

/* The digits stand for themselves, so their tokens are a landmark. */
static const char digit_tokens[] = "0\0"
				   "1\0"
				   "2\0"
				   "3\0"
				   "4\0"
				   "5\0"
				   "6\0"
				   "7\0"
				   "8\0"
				   "9";

static bool read_tokens(struct tables *t, size_t digits_at)
{
	struct cursor c = cursor_at(t->image, digits_at);

	c.size = MIN(c.size, c.at + (size_t)NR_TOKENS * MAX_TOKEN_SIZE);
	for (int i = '0'; i < NR_TOKENS; i++)
		cursor_string(&c);
	cursor_align(&c, alignment(t));
	t->budget -= (int64_t)(c.at - digits_at);
	struct cursor index = cursor_array(&c, NR_TOKENS, 2),
		      zero = cursor_at(index, (size_t)2 * '0');

	t->tokens_at = digits_at - cursor_u16(&zero);
	t->token_index_end = c.at;
	if (c.bad || t->tokens_at > digits_at)
		return false;
	c = cursor_at(c, t->tokens_at);
	for (int i = 0; i < NR_TOKENS; i++) {
		if (cursor_u16(&index) != c.at - t->tokens_at)
			return false;
		t->tokens[i] = cursor_string(&c);
		if (strlen(t->tokens[i]) > MAX_TOKEN_SIZE)
			return false;
	}
	return !c.bad;
}

static struct cursor next_name(struct cursor *names)
{
	return cursor_slice(names, cursor_varint(names));
}

/* Whether a count at @at is followed by that many names, and by markers that agree with them. */
static bool names_follow(struct tables *t, size_t at)
{
	struct cursor c = cursor_at(cursor_over(t->image.data, t->tokens_at), at);
	uint64_t count = cursor_uint(&c, alignment(t));
	size_t start = c.at;
	_cleanup_vec_ VEC(uint32_t) markers = {};

	if (count < MIN_SYMBOLS || count > MAX_SYMBOLS)
		return false;
	for (uint64_t i = 0; i < count; i++, t->budget--) {
		if (i % NAMES_PER_MARKER == 0)
			vec_push(&markers, c.at - start);
		struct cursor name = next_name(&c);
		char type = t->tokens[cursor_u8(&name)][0];

		if (name.bad || !isalpha((uint8_t)type))
			return false;
	}
	cursor_align(&c, alignment(t));
	vec_for_each(marker, &markers) {
		if (cursor_u32(&c) != *marker)
			return false;
	}
	t->count_at = at;
	t->count = count;
	return !c.bad;
}

static bool find_names(struct tables *t)
{
	for (size_t back = alignment(t);
	     back <= MIN(t->tokens_at, MAX_NAMES_SIZE) && t->budget-- > 0; back += alignment(t)) {
		if (names_follow(t, t->tokens_at - back))
			return true;
	}
	return false;
}

static uint64_t next_address(const struct tables *t, struct cursor *offsets)
{
	uint64_t place = t->image_address + (offsets->data + offsets->at - t->image.data);
	uint32_t offset = cursor_u32(offsets);

	if (!t->has_base)
		return place + (int32_t)offset;
	if (!t->absolute_per_cpu)
		return t->base + offset;
	/* On x86, per-CPU symbols are absolute and all others count down from -1. */
	return (int32_t)offset >= 0 ? offset : t->base + ~offset;
}

/* @c is at the end of the offsets. */
static bool read_base(struct tables *t, struct cursor c)
{
	struct cursor last = cursor_at(c, c.at - 4);

	cursor_align(&c, alignment(t));
	/* arm64 leaves the base to a relocation. Any will do, as the KASLR offset comes from an
	 * anchor. */
	t->base = cursor_u64(&c) ?: ANY_BASE;
	t->absolute_per_cpu = (int32_t)cursor_u32(&last) < 0;
	return !c.bad && t->base >> 48 == 0xffff;
}

/* Whether the table at @at holds the sorted addresses of the symbols. */
static bool offsets_at(struct tables *t, size_t at)
{
	struct cursor c = cursor_at(t->image, at), offsets = cursor_array(&c, t->count, 4);
	struct cursor first = offsets;
	uint64_t previous = 0, distinct = 0;

	t->offsets_at = at;
	/* The text comes before the tables, so offsets from their own places start negative. */
	if (c.bad || !(t->has_base ? read_base(t, c) : (int32_t)cursor_u32(&first) < 0))
		return false;
	while (cursor_left(&offsets)) {
		uint64_t address = next_address(t, &offsets);

		if (address < previous)
			return false;
		distinct += address > previous;
		previous = address;
	}
	return distinct > t->count / 2;
}

static bool find_offsets(struct tables *t)
{
	size_t size = align_up((size_t)4 * t->count, alignment(t)) + sizeof(uint64_t);

	t->budget -= t->count;
	return (t->has_base && t->count_at >= size && offsets_at(t, t->count_at - size)) ||
	       offsets_at(t, t->token_index_end);
}

/* Tokens multiply, so small tables could otherwise stand for gigabytes. */
static bool names_are_bounded(const struct tables *t)
{
	struct cursor names = cursor_at(t->image, t->count_at + alignment(t));
	size_t lengths[NR_TOKENS];
	uint64_t total = 0;

	for (int i = 0; i < NR_TOKENS; i++)
		lengths[i] = strlen(t->tokens[i]);
	for (uint32_t i = 0; i < t->count; i++) {
		for (struct cursor name = next_name(&names); cursor_left(&name);)
			total += lengths[cursor_u8(&name)];
	}
	return total <= MAX_NAMES_SIZE;
}

static void emit_symbols(const struct tables *t, kallsym_fn *fn, void *data)
{
	struct cursor names = cursor_at(t->image, t->count_at + alignment(t));
	struct cursor offsets = cursor_at(t->image, t->offsets_at);
	_cleanup_vec_ buffer text = {};

	for (uint32_t i = 0; i < t->count; i++) {
		text.len = 0;
		for (struct cursor name = next_name(&names); cursor_left(&name) && text.len < KIB;)
			buffer_puts(&text, t->tokens[cursor_u8(&name)]);
		const char *s = buffer_string(&text);

		fn(&(struct kallsym){ next_address(t, &offsets), s[0], s + 1, NULL }, data);
	}
}

static bool find_tables(struct tables *t, size_t digits_at, bool has_base, bool *saw_tokens)
{
	t->has_base = has_base;
	if (!read_tokens(t, digits_at))
		return false;
	*saw_tokens = true;
	return find_names(t) && find_offsets(t) && names_are_bounded(t);
}

struct error *kallsyms_decode(struct cursor image, uint64_t address, kallsym_fn *fn, void *data)
{
	struct tables t = { image, address ?: ANY_BASE, .budget = SEARCH_BUDGET };
	bool saw_tokens = false;

	for (size_t at = 0; at < image.size && t.budget > 0; at++) {
		const uint8_t *found = memmem(image.data + at, image.size - at, digit_tokens,
					      sizeof(digit_tokens));

		if (!found)
			break;
		at = found - image.data;
		if (find_tables(&t, at, true, &saw_tokens) ||
		    find_tables(&t, at, false, &saw_tokens)) {
			emit_symbols(&t, fn, data);
			return NULL;
		}
	}
	return error_new(
		saw_tokens ? "its kallsyms tables are laid out in a way that ovprof does not know" :
			     "it has neither a symbol table nor kallsyms tables");
}
