// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/vmcoreinfo.h"

#define MAX_TABLES_SIZE (64 * MIB)
#define TOKEN_INDEX_SIZE 512
/* The release is the third of the names in struct new_utsname. */
#define UTS_NAME_SIZE 65
#define UTS_RELEASE (2 * UTS_NAME_SIZE)
/* RAM goes on at 4 GiB after a hole for devices, whose size is the VMM's choice. */
#define HOLE_STEP (128 * MIB)

struct reader {
	char text[VMCOREINFO_SIZE + 2]; /* a NUL before and after each line */
	const struct ram_block *memory;
	uint64_t to_offset; /* added to a kernel address */
};

static const char *value_of(const struct reader *r, const char *key)
{
	for (size_t at = 1; at <= VMCOREINFO_SIZE; at += strlen(r->text + at) + 1) {
		const char *rest = starts_with(r->text + at, key);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return "";
}

static uint64_t address_of(const struct reader *r, const char *symbol)
{
	_cleanup_free_ char *key = xasprintf("SYMBOL(%s)", symbol);

	return strtoull(value_of(r, key), NULL, 16);
}

static bool read_range(const struct reader *r, uint64_t start, uint64_t end, uint64_t limit,
		       buffer *ret)
{
	if (end <= start || end - start > limit)
		return false;
	vec_reserve(ret, end - start);
	ret->len = end - start;
	return r->memory->read(r->memory, start + r->to_offset, ret->items, ret->len);
}

static uint64_t physical_address(const struct reader *r, uint64_t address)
{
	return address - X86_KERNEL_START + strtoull(value_of(r, "NUMBER(phys_base)"), NULL, 10);
}

/* Whether the kernel's own copy of its release is in place, if the block starts at @first. */
static bool try_position(struct reader *r, uint64_t first)
{
	uint64_t release = address_of(r, "init_uts_ns") + UTS_RELEASE +
			   strtoull(value_of(r, "OFFSET(uts_namespace.name)"), NULL, 10);
	char found[UTS_NAME_SIZE + 1] = "";

	r->to_offset = physical_address(r, 0) - first;
	return r->memory->read(r->memory, release + r->to_offset, found, UTS_NAME_SIZE) && *found &&
	       streq(found, value_of(r, "OSRELEASE"));
}

/*
 * A VMM may leave the hole out of its block. Or it maps the two parts of RAM separately, and Linux
 * merges them into one block that has the high part first.
 */
static bool find_kernel(struct reader *r)
{
	for (uint64_t size = 0; size <= 4 * GIB; size += HOLE_STEP) {
		if (try_position(r, size) ||
		    (size < r->memory->size && try_position(r, size - r->memory->size)))
			return true;
	}
	return false;
}

static uint64_t count_symbols(const struct reader *r)
{
	uint8_t count[4] = {};
	struct cursor c = cursor_over(count, sizeof(count));

	r->memory->read(r->memory, address_of(r, "kallsyms_num_syms") + r->to_offset, count,
			sizeof(count));
	return cursor_u32(&c);
}

static struct error *read_symbols(const struct reader *r, struct landmarks *landmarks,
				  struct kernel_symbols *ret)
{
	static const char *const tables[] = { "kallsyms_num_syms", "kallsyms_token_index",
					      "kallsyms_offsets" };
	_cleanup_vec_ buffer bytes = {};
	uint64_t first = UINT64_MAX, last = 0;

	array_for_each(table, tables) {
		uint64_t address = address_of(r, *table);

		first = MIN(first, address);
		last = MAX(last, address);
	}
	if (!first)
		return error_new(
			"its kernel does not say where its symbols are, as Linux does from 6.0 on");
	/* Where there is no base, the offsets come last. */
	uint64_t base = address_of(r, "kallsyms_relative_base");
	uint64_t end = base ? MAX(last, base) + TOKEN_INDEX_SIZE : last + 4 * count_symbols(r);

	if (!read_range(r, first, end, MAX_TABLES_SIZE, &bytes))
		return error_new("its kallsyms tables are not within its memory");
	return kernel_symbols_decode(buffer_cursor(&bytes), first, landmarks_add, landmarks, ret);
}

struct error *vmcoreinfo_load_kernel(const char page[VMCOREINFO_SIZE],
				     const struct ram_block *memory, struct guest_kernel **ret)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols symbols = {};
	_cleanup_vec_ buffer text = {};
	struct landmarks landmarks = {};
	struct reader r = { .memory = memory };

	for (size_t i = 0; i < VMCOREINFO_SIZE; i++)
		r.text[i + 1] = (char)(page[i] == '\n' ? '\0' : page[i]);
	if (!find_kernel(&r))
		return error_new("its kernel is not where its VMCOREINFO says");
	TRY(read_symbols(&r, &landmarks, &symbols));
	if (symbols.stext != address_of(&r, "_stext") ||
	    !read_range(&r, symbols.stext, symbols.etext, X86_MAX_TEXT_SIZE, &text))
		return error_new("its kallsyms tables do not agree with its VMCOREINFO");
	if (build_id_valid(value_of(&r, "BUILD-ID")))
		snprintf(symbols.build_id.hex, sizeof(symbols.build_id.hex), "%s",
			 value_of(&r, "BUILD-ID"));
	*ret = guest_kernel_create(NULL, &symbols, buffer_cursor(&text));
	(*ret)->landmarks = landmarks;
	(*ret)->page_table =
		(struct page_table){ physical_address(&r, landmarks.at[LANDMARK_PAGE_TABLE]),
				     streq(value_of(&r, "NUMBER(pgtable_l5_enabled)"), "1") ? 5 :
											      4 };
	return NULL;
}
