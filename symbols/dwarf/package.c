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
static char view_names[] =
	"\0.debug_info.dwo\0.debug_abbrev.dwo\0.debug_str.dwo\0.debug_str_offsets.dwo";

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

static bool add_to_view(Elf *view, const char *name, uint32_t type, struct cursor contents)
{
	Elf_Scn *scn = elf_newscn(view);
	Elf_Data *data = scn ? elf_newdata(scn) : NULL;
	GElf_Shdr header = { .sh_name = name - view_names,
			     .sh_type = type,
			     .sh_size = contents.size };

	if (!data)
		return false;
	data->d_buf = (void *)contents.data;
	data->d_size = contents.size;
	data->d_type = ELF_T_BYTE;
	return gelf_update_shdr(scn, &header);
}

/* An ELF file that exists only as libelf's structures. It copies none of the contents. */
static bool create_view(const struct elf_file *file, struct packed_unit *unit)
{
	GElf_Ehdr header = file->header;
	const char *name = view_names + 1;

	unit->view = elf_clone(file->elf, ELF_C_EMPTY);
	if (!unit->view || !gelf_newehdr(unit->view, header.e_ident[EI_CLASS]))
		return false;
	for (enum unit_part part = 0; part < PART_RNGLISTS; part++, name += strlen(name) + 1) {
		if (!add_to_view(unit->view, name, SHT_PROGBITS, unit->parts[part]))
			return false;
	}
	header.e_shstrndx = PART_RNGLISTS + 1;
	header.e_shnum = header.e_shstrndx + 1;
	header.e_phnum = 0;
	return add_to_view(unit->view, view_names, SHT_STRTAB,
			   cursor_over(view_names, sizeof(view_names))) &&
	       gelf_update_ehdr(unit->view, &header);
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
}
