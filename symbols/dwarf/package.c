// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/package.h"

#include <dwarf.h>

static const struct {
	const char *name;
	uint32_t column; /* what a package's index calls it; 0 if all units share it */
} parts[PART_COUNT] = {
	[PART_INFO] = { ".debug_info.dwo", 1 },
	[PART_ABBREV] = { ".debug_abbrev.dwo", 3 },
	[PART_STR] = { ".debug_str.dwo", 0 },
	[PART_STR_OFFSETS] = { ".debug_str_offsets.dwo", 6 },
	[PART_RNGLISTS] = { ".debug_rnglists.dwo", 8 },
};

/* The sections of the view, in the order of the parts. libdw does not need the range lists. */
#define VIEW_PARTS PART_RNGLISTS
static const char view_names[] =
	"\0.debug_info.dwo\0.debug_abbrev.dwo\0.debug_str.dwo\0.debug_str_offsets.dwo\0.shstrtab";

struct view_image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[1 + VIEW_PARTS + 1];
	char names[sizeof(view_names)];
};

static bool is_part(const struct elf_section *section, enum unit_part part)
{
	const char *name = starts_with(section->name, ".z") ?: starts_with(section->name, ".");

	return name && streq(name, parts[part].name + 1);
}

static struct cursor read_part(struct elf_file *file, enum unit_part part)
{
	vec_for_each(section, &file->sections) {
		if (is_part(section, part))
			return dwarf_section_cursor(file, section);
	}
	return elf_cursor(file, NULL, 0);
}

/* The row for @id in the index's hash table, counting from 1, or 0. */
static uint32_t find_row(struct cursor ids, struct cursor rows, uint64_t nr_slots, uint64_t id)
{
	uint64_t mask = nr_slots - 1, slot = id & mask, step = (id >> 32 & mask) | 1;

	for (uint64_t tries = 0; tries < nr_slots; tries++, slot = (slot + step) & mask) {
		struct cursor found = cursor_at(ids, 8 * slot), row = cursor_at(rows, 4 * slot);
		uint32_t number = cursor_u32(&row);

		if (!number || cursor_u64(&found) == id)
			return number;
	}
	return 0;
}

/* Narrows whole sections to the contributions of one unit. */
static bool apply_index(struct cursor index, uint64_t id, struct cursor *sections)
{
	cursor_u32(&index); /* the version: 2 and 5 agree on all that is used here */
	uint64_t nr_columns = cursor_u32(&index), nr_units = cursor_u32(&index),
		 nr_slots = cursor_u32(&index);
	struct cursor ids = cursor_array(&index, nr_slots, 8),
		      rows = cursor_array(&index, nr_slots, 4);
	struct cursor columns = cursor_array(&index, nr_columns, 4);
	struct cursor offsets = cursor_array(&index, nr_units, 4 * nr_columns);
	struct cursor sizes = cursor_array(&index, nr_units, 4 * nr_columns);
	uint64_t row = index.bad ? 0 : find_row(ids, rows, nr_slots, id);

	if (!row || row > nr_units)
		return false;
	offsets = cursor_at(offsets, (row - 1) * 4 * nr_columns);
	sizes = cursor_at(sizes, offsets.at);
	while (cursor_left(&columns)) {
		uint32_t column = cursor_u32(&columns), offset = cursor_u32(&offsets),
			 size = cursor_u32(&sizes);

		for (enum unit_part part = 0; column && part < PART_COUNT; part++) {
			struct cursor whole = cursor_at(sections[part], offset);

			if (parts[part].column == column)
				sections[part] = cursor_slice(&whole, size);
		}
	}
	return true;
}

static void set_byte_order(void *headers, size_t size, Elf_Type type, unsigned int order)
{
	Elf_Data data = {
		.d_buf = headers, .d_type = type, .d_version = EV_CURRENT, .d_size = size
	};

	elf64_xlatetof(&data, &data, order);
}

/* Each section has the names for its contents, until they are replaced. */
static struct view_image *create_image(const struct elf_file *file)
{
	struct view_image *image = new0(struct view_image);
	unsigned int order = file->header.e_ident[EI_DATA];

	image->header = file->header;
	image->header.e_ident[EI_CLASS] = ELFCLASS64;
	image->header.e_phoff = image->header.e_phnum = 0;
	image->header.e_shoff = offsetof(struct view_image, sections);
	image->header.e_shentsize = sizeof(Elf64_Shdr);
	image->header.e_shnum = ARRAY_SIZE(image->sections);
	image->header.e_shstrndx = VIEW_PARTS + 1;
	memcpy(image->names, view_names, sizeof(view_names));
	for (uint32_t i = 1, name = 1; i < ARRAY_SIZE(image->sections);
	     i++, name += strlen(view_names + name) + 1) {
		image->sections[i] =
			(Elf64_Shdr){ .sh_name = name,
				      .sh_type = i > VIEW_PARTS ? SHT_STRTAB : SHT_PROGBITS,
				      .sh_offset = offsetof(struct view_image, names),
				      .sh_size = sizeof(view_names) };
	}
	set_byte_order(&image->header, sizeof(image->header), ELF_T_EHDR, order);
	set_byte_order(image->sections, sizeof(image->sections), ELF_T_SHDR, order);
	return image;
}

/* An ELF file in memory, whose sections are the unit's parts. It copies none of them. */
static bool create_view(const struct elf_file *file, struct packed_unit *unit)
{
	unit->image = create_image(file);
	unit->view = elf_memory((char *)unit->image, sizeof(*unit->image));
	for (enum unit_part part = 0; part < VIEW_PARTS; part++) {
		if (!elf_replace_contents(elf_getscn(unit->view, part + 1), unit->parts[part]))
			return false;
	}
	return true;
}

static bool open_view(const struct elf_file *file, uint64_t id, struct packed_unit *unit)
{
	Dwarf_CU *cu = NULL;
	uint8_t type;

	unit->dwarf = create_view(file, unit) ? dwarf_begin_elf(unit->view, DWARF_C_READ, NULL) :
						NULL;
	while (unit->dwarf &&
	       dwarf_get_units(unit->dwarf, cu, &cu, NULL, &type, &unit->root, NULL) == 0) {
		uint64_t found = 0;

		dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &found, NULL, NULL);
		if (found == id && dwarf_tag(&unit->root) == DW_TAG_compile_unit)
			return true;
	}
	packed_unit_close(unit);
	return false;
}

bool packed_unit_open(struct elf_file *file, uint64_t id, struct packed_unit *ret)
{
	struct elf_section *index = elf_section_named(file, ".debug_cu_index");

	*ret = (struct packed_unit){};
	for (enum unit_part part = 0; part < PART_COUNT; part++)
		ret->parts[part] = read_part(file, part);
	if (index)
		return apply_index(elf_section_cursor(file, index), id, ret->parts) &&
		       open_view(file, id, ret);
	/* With -fdebug-types-section, GCC gives each type a section of this name too. */
	for (size_t i = file->sections.len; i-- > 0;) {
		if (!is_part(&file->sections.items[i], PART_INFO))
			continue;
		ret->parts[PART_INFO] = dwarf_section_cursor(file, &file->sections.items[i]);
		if (open_view(file, id, ret))
			return true;
	}
	return false;
}

void packed_unit_close(struct packed_unit *unit)
{
	dwarf_end(take(unit->dwarf));
	elf_end(take(unit->view));
	free(take(unit->image));
}
