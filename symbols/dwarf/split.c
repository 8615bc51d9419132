// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/split.h"

#include <dwarf.h>

#include "base/text/split.h"
#include "symbols/dwarf/package.h"

struct split_unit {
	struct elf_file *file; /* its .dwo file; NULL if it is in a package */
	struct packed_unit packed;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
	/* From the skeleton. */
	uint64_t base_address;
	struct cursor addresses, ranges;
};

#define add_path(paths, ...) vec_push(paths, xasprintf(__VA_ARGS__))

static struct elf_file *try_open(const char *path)
{
	struct elf_file *file;

	if (failed(elf_file_open(path, ELF_ACCESS_MAP, &file)))
		return NULL;
	elf_file_detach(file);
	return file;
}

/* Packages have no build id. Each unit is verified by its own id instead. */
static void find_packages(struct split_files *files)
{
	const char *root = files->finder->root, *debug = files->skeletons->path;
	_cleanup_free_ char *real = realpath(debug, NULL);
	_cleanup_free_ char *name = xasprintf("%s.dwp", path_basename(files->image_path));
	_cleanup_strings_ string_list paths = {};
	_cleanup_(string_pool_deinit) struct string_pool tried = {};

	files->searched_for_packages = true;
	add_path(&paths, "%s%s.dwp", root, files->image_path);
	add_path(&paths, "%s/usr/lib/debug%s.dwp", root, files->image_path);
	add_path(&paths, "%s.dwp", debug);
	add_path(&paths, "%s.dwp", real ?: debug);
	if (ends_with(debug, ".debug"))
		add_path(&paths, "%.*s.dwp", (int)(strlen(debug) - strlen(".debug")), debug);
	finder_indexed_paths(files->finder, name, &paths);
	vec_for_each(path, &paths) {
		struct elf_file *package = string_pool_find(&tried, *path) ? NULL : try_open(*path);

		string_pool_id(&tried, *path);
		if (package)
			vec_push(&files->packages, package);
	}
}

void split_files_deinit(struct split_files *files)
{
	vec_for_each(package, &files->packages)
		elf_file_close(*package);
	vec_deinit(&files->packages);
}

const char *split_unit_name(Dwarf_Die *skeleton)
{
	return dwarf_own_string(skeleton, DW_AT_dwo_name) ?:
		       dwarf_own_string(skeleton, DW_AT_GNU_dwo_name);
}

static void list_dwo_paths(const struct split_files *files, Dwarf_Die *skeleton, string_list *ret)
{
	const char *name = split_unit_name(skeleton) ?: "", *root = files->finder->root;
	const char *directory = dwarf_own_string(skeleton, DW_AT_comp_dir) ?: ".";
	_cleanup_free_ char *written = *name == '/' ? xstrdup(name) :
						      xasprintf("%s/%s", directory, name);
	_cleanup_free_ char *real = realpath(files->skeletons->path, NULL);
	_cleanup_free_ char *binary = xasprintf("%s%s", root, files->image_path);
	const char *const neighbours[] = { real ?: files->skeletons->path, binary };

	if (*root && *written == '/')
		add_path(ret, "%s%s", root, written);
	vec_push(ret, xstrdup(written));
	array_for_each(path, neighbours) {
		int length = (int)(path_basename(*path) - *path);

		add_path(ret, "%.*s%s", length, *path, written);
		add_path(ret, "%.*s%s", length, *path, name);
		add_path(ret, "%.*s%s", length, *path, path_basename(name));
	}
	finder_indexed_paths(files->finder, path_basename(name), ret);
}

static bool find_unit(struct split_files *files, Dwarf_Die *skeleton, uint64_t id,
		      struct split_unit *unit)
{
	_cleanup_strings_ string_list paths = {};

	if (!files->searched_for_packages)
		find_packages(files);
	vec_for_each(package, &files->packages) {
		if (packed_unit_open(*package, id, &unit->packed))
			return true;
	}
	list_dwo_paths(files, skeleton, &paths);
	vec_for_each(path, &paths) {
		unit->file = try_open(*path);
		if (unit->file && packed_unit_open(unit->file, id, &unit->packed))
			return true;
		elf_file_close(take(unit->file));
	}
	return false;
}

/* The value of an attribute that is an offset or an index, without libdw's interpretation. */
static uint64_t raw_value(const struct split_unit *unit, struct cursor section,
			  Dwarf_Attribute *attribute)
{
	struct cursor c = cursor_at(section, (uintptr_t)attribute->valp - (uintptr_t)section.data);

	switch (attribute->form) {
	case DW_FORM_addrx1:
	case DW_FORM_addrx2:
	case DW_FORM_addrx3:
	case DW_FORM_addrx4:
		return cursor_uint(&c, attribute->form - DW_FORM_addrx1 + 1);
	case DW_FORM_addrx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_rnglistx:
		return cursor_varint(&c);
	default:
		return cursor_uint(&c, unit->offset_size);
	}
}

/* The rest of a section of the skeleton's file, from the offset that an attribute gives. */
static struct cursor section_from(const struct split_files *files, const struct split_unit *unit,
				  const char *name, Dwarf_Attribute *base)
{
	struct cursor info = dwarf_section_named(files->skeletons, "info");
	struct cursor c = cursor_at(dwarf_section_named(files->skeletons, name),
				    base ? raw_value(unit, info, base) : 0);

	return cursor_slice(&c, cursor_left(&c));
}

struct split_unit *split_unit_open(struct split_files *files, Dwarf_Die *skeleton)
{
	_cleanup_free_ struct split_unit *unit = new0(struct split_unit);
	Dwarf_Attribute base;
	uint64_t id = 0;

	if (dwarf_cu_info(skeleton->cu, &unit->version, NULL, NULL, NULL, &id, &unit->address_size,
			  &unit->offset_size) != 0 ||
	    !unit->address_size || unit->address_size > 8 || !find_unit(files, skeleton, id, unit))
		return NULL;
	dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &base), &unit->base_address);
	unit->addresses = section_from(files, unit, "addr",
				       dwarf_attr(skeleton, DW_AT_addr_base, &base) ?:
					       dwarf_attr(skeleton, DW_AT_GNU_addr_base, &base));
	unit->ranges = unit->version >= 5 ?
			       unit->packed.parts[PART_RNGLISTS] :
			       section_from(files, unit, "ranges",
					    dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &base));
	return take(unit);
}

void split_unit_close(struct split_unit *unit)
{
	if (!unit)
		return;
	packed_unit_close(&unit->packed);
	elf_file_close(unit->file);
	free(unit);
}

Dwarf_Die split_unit_root(const struct split_unit *unit)
{
	return unit->packed.root;
}

static uint64_t address_at(const struct split_unit *unit, uint64_t index)
{
	struct cursor c = unit->addresses;

	cursor_array(&c, index, unit->address_size);
	return cursor_uint(&c, unit->address_size);
}

/* DWARF 4: pairs of offsets. A start of all ones sets the base. */
static void read_ranges(const struct split_unit *unit, struct cursor c, range_map *ret)
{
	uint64_t base = unit->base_address, all_ones = UINT64_MAX >> (64 - 8 * unit->address_size);

	for (;;) {
		uint64_t start = cursor_uint(&c, unit->address_size),
			 end = cursor_uint(&c, unit->address_size);

		if (c.bad || (!start && !end))
			return;
		if (start == all_ones)
			base = end;
		else
			range_map_add(ret, base + start, base + end, 0);
	}
}

/* DWARF 5. A split unit has no relocations, so it has none of the entries that hold addresses. */
static void read_range_list(const struct split_unit *unit, struct cursor c, range_map *ret)
{
	for (uint64_t base = unit->base_address;;) {
		uint8_t kind = cursor_u8(&c);
		uint64_t first = cursor_varint(&c);
		uint64_t second = kind == DW_RLE_base_addressx ? 0 : cursor_varint(&c);

		if (c.bad)
			return;
		if (kind == DW_RLE_base_addressx)
			base = address_at(unit, first);
		else if (kind == DW_RLE_startx_endx)
			range_map_add(ret, address_at(unit, first), address_at(unit, second), 0);
		else if (kind == DW_RLE_startx_length)
			range_map_add(ret, address_at(unit, first),
				      address_at(unit, first) + second, 0);
		else if (kind == DW_RLE_offset_pair)
			range_map_add(ret, base + first, base + second, 0);
		else
			return;
	}
}

/*
 * A table of offsets follows the header of the range lists, and the offsets count from the table.
 */
static uint64_t offset_of_list(const struct split_unit *unit, uint64_t index)
{
	size_t header_size = unit->offset_size == 8 ? 20 : 12;
	struct cursor c = cursor_at(unit->ranges, header_size);

	cursor_array(&c, index, unit->offset_size);
	uint64_t offset = cursor_uint(&c, unit->offset_size);

	return c.bad ? UINT64_MAX : header_size + offset;
}

void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, range_map *ret)
{
	struct cursor info = unit->packed.parts[PART_INFO];
	Dwarf_Attribute low, high, list;
	Dwarf_Word size;

	if (dwarf_attr(die, DW_AT_low_pc, &low) && dwarf_attr(die, DW_AT_high_pc, &high)) {
		uint64_t start = address_at(unit, raw_value(unit, info, &low));

		if (high.form == low.form)
			range_map_add(ret, start, address_at(unit, raw_value(unit, info, &high)),
				      0);
		else if (dwarf_formudata(&high, &size) == 0)
			range_map_add(ret, start, start + size, 0);
	} else if (dwarf_attr(die, DW_AT_ranges, &list)) {
		uint64_t value = raw_value(unit, info, &list);
		struct cursor c = cursor_at(unit->ranges, list.form == DW_FORM_rnglistx ?
								  offset_of_list(unit, value) :
								  value);

		(unit->version >= 5 ? read_range_list : read_ranges)(unit, c, ret);
	}
}
