// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define ENTRY_SIZE 8

/* The words of the runtime's pcHeader, after its first 8 bytes. */
enum {
	HEADER_COUNT = 0,
	HEADER_TEXT = 2,
	HEADER_NAMES = 3,
	HEADER_VALUES = 6,
	HEADER_FUNCTIONS = 7,
};

/* And those of its moduledata. */
enum {
	MODULE_TABLE = 0,
	MODULE_TEXT = 22,
};

/* Offsets in a function's record. */
enum {
	FUNCTION_FRAME_SIZES = 16,
	FUNCTION_FLAGS_1_18 = 37,
	FUNCTION_FLAGS_1_20 = 41,
};

static uint64_t word_at(const struct elf_file *file, struct cursor c, size_t index)
{
	c = cursor_at(c, c.at + index * elf_word_size(file));
	return cursor_uint(&c, elf_word_size(file));
}

/* Since 1.26 the header leaves this out. It is not the start of .text if C code comes first. */
static uint64_t text_of_module(struct elf_file *file, const struct elf_section *table)
{
	struct cursor module = elf_section_cursor(file, elf_section_named(file, ".go.module"));

	return word_at(file, module, MODULE_TABLE) == table->header.sh_addr ?
		       word_at(file, module, MODULE_TEXT) :
		       0;
}

static bool open_table(struct elf_file *file, struct go_table *ret)
{
	struct elf_section *section = elf_section_named(file, ".gopclntab") ?:
					      elf_section_named(file, ".data.rel.ro.gopclntab");
	struct cursor c = elf_section_cursor(file, section);
	uint32_t magic = cursor_u32(&c);

	cursor_bytes(&c, 2);
	uint8_t instruction_size = cursor_u8(&c);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u8(&c) != elf_word_size(file))
		return false;
	*ret = (struct go_table){
		.names = cursor_at(c, word_at(file, c, HEADER_NAMES)),
		.functions = cursor_at(c, word_at(file, c, HEADER_FUNCTIONS)),
		.count = word_at(file, c, HEADER_COUNT),
		.text = word_at(file, c, HEADER_TEXT) ?: text_of_module(file, section),
		.values = cursor_at(c, word_at(file, c, HEADER_VALUES)),
		.instruction_size = instruction_size,
		.flags_at = magic == MAGIC_1_18 ? FUNCTION_FLAGS_1_18 : FUNCTION_FLAGS_1_20,
	};
	ret->names = cursor_slice(&ret->names, cursor_left(&ret->names));
	ret->values = cursor_slice(&ret->values, cursor_left(&ret->values));
	ret->functions = cursor_slice(&ret->functions, cursor_left(&ret->functions));
	/* A linker may leave the address to a relocation, and 0 in the file. */
	return ret->text && ret->count < ret->functions.size / ENTRY_SIZE;
}

/* An entry is a function's start and the offset of its record, which has the start again. */
static bool read_function(const struct go_table *table, uint64_t index, struct symbol *ret)
{
	struct cursor entry = cursor_at(table->functions, index * ENTRY_SIZE);
	uint32_t start = cursor_u32(&entry);
	struct cursor record = cursor_at(table->functions, cursor_u32(&entry));
	uint32_t end = cursor_u32(&entry);

	if (cursor_u32(&record) != start || end < start)
		return false;
	*ret = (struct symbol){ table->text + start, end - start,
				.name = elf_string(table->names, cursor_u32(&record)),
				.rank = RANK_MADE };
	return !entry.bad && !record.bad;
}

static bool is_sound(const struct elf_file *file, const struct go_table *table)
{
	const struct elf_section *code = elf_code_section_at(file, table->text);
	uint64_t name_bytes = 0;
	struct symbol symbol;

	for (uint64_t i = 0; code && i < table->count; i++) {
		if (!read_function(table, i, &symbol) ||
		    !in_bounds(symbol.start - code->header.sh_addr, symbol.size,
			       code->header.sh_size))
			return false;
		/* Few names are shared, so they take little more than the table does. */
		name_bytes += strlen(symbol.name);
		if (name_bytes > 2 * table->names.size)
			return false;
	}
	return code != NULL;
}

bool go_table_open(struct elf_file *file, struct go_table *ret)
{
	int machine = file->header.e_machine;

	/* On some others, the offsets leave out the trampolines that the linker puts between. */
	if ((machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64) &&
	    open_table(file, ret) && is_sound(file, ret))
		return true;
	*ret = (struct go_table){};
	return false;
}

void go_table_add_symbols(struct elf_file *file, struct symtab *symtab)
{
	struct go_table table;
	struct symbol symbol;

	go_table_open(file, &table);
	for (uint64_t i = 0; i < table.count && read_function(&table, i, &symbol); i++) {
		if (symbol.size && *symbol.name)
			symtab_add(symtab, symbol);
	}
}

static uint32_t u32_at(struct cursor c, uint64_t at)
{
	c = cursor_at(c, at);
	return cursor_u32(&c);
}

/*
 * The table at @at is pairs of a change in the value and the length of code that has the new value.
 */
static bool value_at(const struct go_table *table, uint32_t at, uint64_t offset, int32_t *ret)
{
	struct cursor c = cursor_at(table->values, at);
	uint32_t value = -1;

	for (uint64_t end = 0; at && !c.bad;) {
		int64_t change = cursor_zigzag(&c);

		if (!change && end)
			break;
		value += (uint32_t)change;
		end += (uint32_t)cursor_varint(&c) * (uint64_t)table->instruction_size;
		if (offset < end) {
			*ret = (int32_t)value;
			return !c.bad;
		}
	}
	return false;
}

bool go_table_frame_at(const struct go_table *table, uint64_t address, struct go_frame *ret)
{
	uint64_t low = 0, high = table->count;
	struct symbol function;

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(table->text + u32_at(table->functions, middle * ENTRY_SIZE) <= address ?
			  &low :
			  &high) = middle;
	}
	if (!table->count || !read_function(table, low, &function) ||
	    address - function.start >= function.size)
		return false;
	uint64_t record = u32_at(table->functions, low * ENTRY_SIZE + 4);
	struct cursor flags = cursor_at(table->functions, record + table->flags_at);

	*ret = (struct go_frame){ function.name, .flags = cursor_u8(&flags) };
	return value_at(table, u32_at(table->functions, record + FUNCTION_FRAME_SIZES),
			address - function.start, &ret->size) &&
	       ret->size >= 0;
}
