// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/python/build.h"

#include "base/text/split.h"
#include "symbols/elf/symbols.h"

#define OLDEST 11
#define NEWEST 14
#define FIRST_WITH_DEBUG_OFFSETS 13
#define RELEASE_CANDIDATE 0xc
#define DEBUG_WORDS 96
/* A PyTypeObject has its name, and then the size of its objects. */
#define TYPE_BASIC_SIZE(layout) ((layout)->type.name + 8)
/* A string that is not ASCII also has the size and the address of its UTF-8 form. */
#define UTF8_FIELDS 16

#define OBJECTS_BEFORE_3_13 .object = { 8, 16 }, .type = { 24 }, .bytes = { 32 }

static const struct python_layout known_layouts[] = {
	[11 - OLDEST] = { .runtime = { 40 },
			  .interpreter = { .next = 0, .threads = 16 },
			  .thread = { .next = 8, .id = 152, .native_id = 160, .frame = 56 },
			  .cframe = { true, .frame = 8, .previous = 16 },
			  .frame = { .code = 32, .previous = 48, .instruction = 56, .owner = 69 },
			  .code = { .file = 112,
				    .name = 128,
				    .lines = 136,
				    .first_line = 72,
				    .instructions = 184 },
			  .string = { .length = 16,
				      .state = 32,
				      .kind_shift = 2,
				      .ascii_data = 48,
				      .other_data = 72 },
			  OBJECTS_BEFORE_3_13 },
	[12 - OLDEST] = { .runtime = { 40 },
			  .interpreter = { .next = 0, .threads = 72 },
			  .thread = { .next = 8, .id = 136, .native_id = 144, .frame = 56 },
			  .cframe = { true, .frame = 0 },
			  .frame = { .code = 0, .previous = 8, .instruction = 56, .owner = 70 },
			  .code = { .file = 112,
				    .name = 128,
				    .lines = 136,
				    .first_line = 68,
				    .instructions = 192 },
			  .string = { .length = 16,
				      .state = 32,
				      .kind_shift = 2,
				      .ascii_data = 40,
				      .other_data = 56 },
			  OBJECTS_BEFORE_3_13 },
};

#define FIELD(member) offsetof(struct python_layout, member)

/* Which word of _Py_DebugOffsets has each offset, in 3.13 and in 3.14. */
static const struct {
	size_t field;
	uint8_t words[NEWEST - FIRST_WITH_DEBUG_OFFSETS + 1];
} debug_offsets[] = {
	{ FIELD(runtime.interpreters), { 5, 5 } }, { FIELD(interpreter.next), { 8, 8 } },
	{ FIELD(interpreter.threads), { 9, 9 } },  { FIELD(thread.next), { 21, 24 } },
	{ FIELD(thread.frame), { 23, 26 } },	   { FIELD(thread.id), { 24, 27 } },
	{ FIELD(thread.native_id), { 25, 28 } },   { FIELD(frame.previous), { 29, 32 } },
	{ FIELD(frame.code), { 30, 33 } },	   { FIELD(frame.instruction), { 31, 34 } },
	{ FIELD(frame.owner), { 33, 36 } },	   { FIELD(frame.copy), { 0, 38 } },
	{ FIELD(code.file), { 35, 40 } },	   { FIELD(code.name), { 37, 42 } },
	{ FIELD(code.lines), { 38, 43 } },	   { FIELD(code.first_line), { 39, 44 } },
	{ FIELD(code.instructions), { 43, 48 } },  { FIELD(code.copies), { 0, 49 } },
	{ FIELD(object.type), { 45, 51 } },	   { FIELD(type.name), { 47, 53 } },
	{ FIELD(object.size), { 65, 75 } },	   { FIELD(bytes.data), { 66, 76 } },
	{ FIELD(string.state), { 68, 78 } },	   { FIELD(string.length), { 69, 79 } },
	{ FIELD(string.ascii_data), { 70, 80 } },
};

/* The address of a symbol that @file defines, or 0. */
static uint64_t address_of(struct elf_file *file, const char *name)
{
	static const uint32_t types[] = { SHT_DYNSYM, SHT_SYMTAB };
	struct elf_symbol_table table;
	GElf_Sym sym;

	array_for_each(type, types) {
		if (!elf_symbol_table_init(&table, file, elf_section_of_type(file, *type)))
			continue;
		for (size_t i = 0; i < table.count; i++) {
			if (streq(elf_symbol_at(&table, i, &sym) ?: "", name) &&
			    sym.st_shndx != SHN_UNDEF)
				return sym.st_value;
		}
	}
	return 0;
}

/* The initial value of the word at @offset in a variable, or 0. */
static uint64_t word_of(struct elf_file *file, const char *name, uint64_t offset)
{
	uint64_t address = address_of(file, name), word;

	return address && elf_read(file, address + offset, &word, sizeof(word)) ? word : 0;
}

/* The section has been there since 3.10. */
bool python_is_in(struct elf_file *file)
{
	const char *name = path_basename(file->path);

	return elf_section_named(file, ".PyRuntime") ||
	       ((starts_with(name, "python") || starts_with(name, "libpython")) &&
		address_of(file, "PyEval_EvalFrameEx"));
}

static bool read_debug_offsets(struct elf_file *file, uint64_t version, unsigned int minor,
			       struct python_build *build)
{
	struct python_layout *layout = &build->layout;
	uint64_t words[DEBUG_WORDS];

	if (!elf_read(file, build->runtime, words, sizeof(words)) ||
	    memcmp(words, "xdebugpy", sizeof(*words)) != 0 || words[1] != version)
		return false;
	bool is_free_threaded = words[2];

	array_for_each(entry, debug_offsets) {
		uint8_t position = entry->words[minor - FIRST_WITH_DEBUG_OFFSETS];
		uint64_t offset = position ? words[position] : 0;

		/* Only the runtime and its interpreters are not read as blocks. */
		if (offset > (entry->field < FIELD(thread) ? UINT32_MAX :
							     PYTHON_BLOCK_SIZE - sizeof(uint64_t)))
			return false;
		*(uint32_t *)((char *)layout + entry->field) = offset;
	}
	layout->string.other_data = layout->string.ascii_data + UTF8_FIELDS;
	/* Whether a string is interned takes two bits, or there a byte. */
	layout->string.kind_shift = is_free_threaded && minor >= 14 ? 8 : 2;
	return MAX(layout->thread.id, layout->thread.frame) < layout->thread.native_id &&
	       MAX(layout->frame.instruction, layout->frame.copy) < layout->frame.owner;
}

/* The types state the sizes of their objects. Build options such as --with-trace-refs change those.
 */
static bool agrees_with_types(struct elf_file *file, const struct python_layout *layout)
{
	return word_of(file, "PyCode_Type", TYPE_BASIC_SIZE(layout)) == layout->code.instructions &&
	       word_of(file, "PyBytes_Type", TYPE_BASIC_SIZE(layout)) == layout->bytes.data + 1 &&
	       word_of(file, "PyUnicode_Type", TYPE_BASIC_SIZE(layout)) ==
		       layout->string.other_data + 8;
}

static struct error *unknown_version(struct error *err)
{
	return error_remedy(err, "ovprof reads those of Python 3.%d to 3.%d, in 64-bit builds.",
			    OLDEST, NEWEST);
}

struct error *python_build_read(struct elf_file *file, struct python_build *ret)
{
	*ret = (struct python_build){ .runtime = address_of(file, "_PyRuntime") };
	if (elf_word_size(file) != sizeof(uint64_t))
		return unknown_version(error_new("it is a 32-bit build"));
	uint64_t version = word_of(file, "Py_Version", 0);
	unsigned int major = version >> 24 & 0xff, minor = version >> 16 & 0xff;

	if (!version || !ret->runtime)
		return unknown_version(
			error_new("it is older than 3.%d, or exports no symbols", OLDEST));
	if (major != 3 || minor < OLDEST || minor > NEWEST)
		return unknown_version(error_new("it is version %u.%u", major, minor));
	if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return unknown_version(error_new("it is an alpha or a beta of 3.%u", minor));
	if (minor < FIRST_WITH_DEBUG_OFFSETS)
		ret->layout = known_layouts[minor - OLDEST];
	else if (!read_debug_offsets(file, version, minor, ret))
		return error_new("its debug offsets are not those of 3.%u", minor);
	return agrees_with_types(file, &ret->layout) ?
		       NULL :
		       error_new("its objects do not have the usual layout of 3.%u", minor);
}
