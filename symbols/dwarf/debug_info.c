// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/debug_info.h"

#include <dwarf.h>

#include "base/hash_table.h"
#include "base/range_map.h"
#include "base/text/split.h"
#include "symbols/dwarf/file.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/split.h"
#include "symbols/elf/symbols.h"

#define MAX_DIE_DEPTH 512
#define LAST_DISCARDED_ADDRESS 1
#define NO_SCOPE UINT32_MAX

/* A function, or an inlined copy of one. */
struct scope {
	Dwarf_Die die;
	uint32_t caller;			/* the scope that it is inlined into */
	const struct source_function *function; /* once looked up */
};

struct known_function {
	const void *key; /* the address of the DIE that describes it, in libdw's memory */
	struct source_function *function;
};

struct source_function {
	const char *symbol;
	Dwarf_Die die;
	uint32_t unit;
};

struct unit {
	Dwarf_Die die;	/* the one with the line table */
	Dwarf_Die tree; /* the one with the functions, which split DWARF keeps elsewhere */
	struct split_unit *split; /* or NULL */
	bool loaded, listed;
	line_table lines;
	Dwarf_Files *files;
	VEC(const char *) paths; /* by file number, once looked up */
	VEC(struct scope) scopes;
	range_map scope_ranges;
};

struct debug_info {
	struct elf_file *file, *supplement;
	Dwarf *dwarf, *supplement_dwarf;
	struct linked_code code;
	struct cursor line_section;
	VEC(struct unit) units;
	range_map unit_ranges;
	struct split_files split_files;
	HASH_TABLE(struct known_function) functions;
	range_map scratch;
	struct string_pool strings;
	struct arena memory;
	bool damaged;
	const char *missing_unit; /* the name of a .dwo file that was not found */
};

static size_t add_ranges(struct debug_info *info, const struct split_unit *split, Dwarf_Die *die,
			 range_map *map, uint32_t value)
{
	Dwarf_Addr base, start, end;
	size_t before = map->len;

	info->scratch.len = 0;
	if (split)
		split_unit_ranges(split, die, &info->scratch);
	for (ptrdiff_t next = 0;
	     !split && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		range_map_add(&info->scratch, start, end, value);
	vec_for_each(range, &info->scratch) {
		if (is_linked_code(info->code, range->start))
			range_map_add(map, range->start, range->end, value);
	}
	return map->len - before;
}

static struct error *open_supplement(struct debug_info *info, const struct finder *finder)
{
	struct elf_section *section = elf_section_named(info->file, ".gnu_debugaltlink");

	if (!section)
		return NULL;
	struct cursor c = elf_section_cursor(info->file, section);
	const char *link = cursor_string(&c), *path = info->file->path;
	size_t id_len = cursor_left(&c);
	struct build_id id = build_id_from_bytes(cursor_bytes(&c, id_len), id_len);
	_cleanup_free_ char *real = realpath(path, NULL);

	path = real ?: path;
	_cleanup_free_ char *beside =
		xasprintf("%.*s%s", (int)(path_basename(path) - path), path, link);
	struct wanted_image wanted = { .path = link, .build_id = id.hex, .symbol_file = beside };

	info->supplement = finder_find(finder, &wanted, WANT_DWARF, NULL);
	if (!info->supplement)
		return error_new("%s needs %s (build id %s), which is missing", path, link, id.hex);
	TRY(dwarf_file_open(info->supplement, DWARF_FOR_SOURCE, &info->supplement_dwarf));
	elf_file_detach(info->supplement);
	dwarf_setalt(info->dwarf, info->supplement_dwarf);
	return NULL;
}

/* Firmware may have real code at 0. Its DWARF is believed only if nothing else claims the place. */
static bool is_zero_contested(const struct debug_info *info)
{
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;
	size_t claims = 0;

	if (info->file->header.e_type == ET_REL || !elf_code_section_at(info->file, 0))
		return false;
	while (dwarf_get_units(info->dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0) {
		Dwarf_Addr base, start, end;

		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			claims += start <= LAST_DISCARDED_ADDRESS;
	}
	return claims != 1 || !elf_has_function_at(info->file, 0);
}

static void list_units(struct debug_info *info)
{
	Dwarf_CU *cu = NULL;
	struct unit unit = {};
	uint8_t type;
	int status;

	while ((status = dwarf_get_units(info->dwarf, cu, &cu, NULL, &type, &unit.die, NULL)) ==
	       0) {
		if ((type == DW_UT_compile || split_unit_name(&unit.die)) &&
		    add_ranges(info, NULL, &unit.die, &info->unit_ranges, info->units.len))
			vec_push(&info->units, unit);
	}
	info->damaged = status < 0;
	range_map_finish(&info->unit_ranges);
}

DEFINE_CLEANUP(struct debug_info, debug_info_close)

struct error *debug_info_open(struct elf_file *file, const char *image_path,
			      const struct finder *finder, struct debug_info **ret)
{
	_cleanup_(debug_info_closep) struct debug_info *info = new0(struct debug_info);

	info->file = file;
	TRY(dwarf_file_open(file, DWARF_FOR_SOURCE, &info->dwarf));
	TRY(open_supplement(info, finder));
	elf_file_detach(file);
	info->split_files = (struct split_files){ finder, file, .image_path = image_path };
	info->line_section = dwarf_section_named(file, "line");
	info->code = (struct linked_code){ file, is_zero_contested(info) ?
							 LAST_DISCARDED_ADDRESS + 1 :
							 0 };
	list_units(info);
	*ret = take(info);
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	vec_for_each(unit, &info->units) {
		split_unit_close(unit->split);
		vec_deinit(&unit->lines);
		vec_deinit(&unit->paths);
		vec_deinit(&unit->scopes);
		vec_deinit(&unit->scope_ranges);
	}
	vec_deinit(&info->units);
	vec_deinit(&info->unit_ranges);
	split_files_deinit(&info->split_files);
	hash_deinit(&info->functions);
	vec_deinit(&info->scratch);
	arena_deinit(&info->memory);
	string_pool_deinit(&info->strings);
	dwarf_end(info->dwarf);
	dwarf_end(info->supplement_dwarf);
	elf_file_close(info->file);
	elf_file_close(info->supplement);
	free(info);
}

static uint64_t number_attribute(Dwarf_Die *die, unsigned int name, uint64_t fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : fallback;
}

/* Also from the declaration or the abstract instance. */
static const char *string_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool may_hold_code(int tag, bool types_hold_code)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return types_hold_code;
	default:
		return false;
	}
}

/* Adds @die if it is a function with code. Returns the scope that its children are within. */
static uint32_t add_scope(struct debug_info *info, struct unit *unit, Dwarf_Die *die,
			  uint32_t outer)
{
	int tag = dwarf_tag(die);

	if (tag == DW_TAG_subprogram)
		outer = NO_SCOPE;
	else if (tag != DW_TAG_inlined_subroutine || outer == NO_SCOPE)
		return outer;
	if (!add_ranges(info, unit->split, die, &unit->scope_ranges, unit->scopes.len))
		return outer;
	vec_push(&unit->scopes, { *die, outer, NULL });
	return unit->scopes.len - 1;
}

static void load_scopes(struct debug_info *info, struct unit *unit)
{
	struct level {
		Dwarf_Die die;
		uint32_t scope;
	} path[MAX_DIE_DEPTH] = { { .scope = NO_SCOPE } };
	/* dwarf_srclang() would make libdw search for a missing split unit. */
	uint64_t language = number_attribute(&unit->tree, DW_AT_language, 0);
	int depth = 0;
	bool is_c = language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
	int status = dwarf_child(&unit->tree, &path[0].die);

	while (status == 0) {
		struct level *at = &path[depth];

		if (may_hold_code(dwarf_tag(&at->die), !is_c) && depth + 1 < MAX_DIE_DEPTH) {
			at[1].scope = add_scope(info, unit, &at->die, at->scope);
			if (dwarf_child(&at->die, &at[1].die) == 0) {
				depth++;
				continue;
			}
		}
		while ((status = dwarf_siblingof(&path[depth].die, &path[depth].die)) > 0 && depth)
			depth--;
	}
	info->damaged |= status < 0;
	range_map_finish(&unit->scope_ranges);
}

static void load_unit(struct debug_info *info, struct unit *unit)
{
	uint64_t offset = number_attribute(&unit->die, DW_AT_stmt_list, UINT64_MAX);
	size_t nr_files = 0;

	unit->loaded = true;
	if (offset != UINT64_MAX &&
	    (!line_table_decode(info->code, info->line_section, offset, &unit->lines) ||
	     dwarf_getsrcfiles(&unit->die, &unit->files, &nr_files) != 0))
		info->damaged = true;
	vec_extend_to(&unit->paths, nr_files);
	if (split_unit_name(&unit->die)) {
		unit->split = split_unit_open(&info->split_files, &unit->die);
		if (!unit->split)
			info->missing_unit = split_unit_name(&unit->die);
	}
	unit->tree = unit->split ? split_unit_root(unit->split) : unit->die;
	load_scopes(info, unit);
}

static const char *path_of(struct debug_info *info, struct unit *unit, uint64_t file)
{
	if (file >= unit->paths.len)
		return NULL;
	if (unit->paths.items[file])
		return unit->paths.items[file];
	const char *path = dwarf_filesrc(unit->files, file, NULL, NULL);
	const char *directory = dwarf_own_string(&unit->die, DW_AT_comp_dir);

	if (path && path[0] != '/' && directory && !starts_with(path, directory)) {
		_cleanup_free_ char *whole = xasprintf("%s/%s", directory, path);

		path = string_pool_intern(&info->strings, whole);
	}
	return unit->paths.items[file] = path;
}

/* Every inlined copy of a function refers to one abstract description of it. */
static const struct source_function *function_of(struct debug_info *info, struct unit *unit,
						 struct scope *scope)
{
	Dwarf_Attribute attribute;
	Dwarf_Die die;

	if (scope->function)
		return scope->function;
	if (!dwarf_formref_die(dwarf_attr(&scope->die, DW_AT_abstract_origin, &attribute), &die))
		die = scope->die;
	struct known_function *known = hash_get(&info->functions, die.addr);

	if (!known->function) {
		struct source_function function = { .die = die, .unit = unit - info->units.items };

		function.symbol = string_attribute(&die, DW_AT_linkage_name);
		function.symbol = function.symbol ?:
						    string_attribute(&die, DW_AT_MIPS_linkage_name);
		function.symbol = function.symbol ?: string_attribute(&die, DW_AT_name);
		known->function = arena_copy(&info->memory, &function, sizeof(function));
	}
	return scope->function = known->function;
}

const char *source_function_symbol(const struct source_function *function)
{
	return function ? function->symbol : NULL;
}

struct declaration debug_info_declaration(struct debug_info *info,
					  const struct source_function *function)
{
	struct unit *unit = &info->units.items[function->unit];
	Dwarf_Die die = function->die;
	Dwarf_Attribute attribute;
	Dwarf_Word file = 0, line = 0;

	dwarf_formudata(dwarf_attr_integrate(&die, DW_AT_decl_line, &attribute), &line);
	if (dwarf_formudata(dwarf_attr_integrate(&die, DW_AT_decl_file, &attribute), &file) != 0)
		return (struct declaration){ NULL, line };
	/* With LTO and dwz it may be in another unit, which has its own list of files. */
	return (struct declaration){ attribute.cu == unit->tree.cu ? path_of(info, unit, file) :
								     dwarf_decl_file(&die),
				     line };
}

void debug_info_list_neighbours(struct debug_info *info, const struct source_function *function,
				source_functions *ret)
{
	struct unit *unit = &info->units.items[function->unit];

	if (unit->listed)
		return;
	unit->listed = true;
	vec_for_each(scope, &unit->scopes) {
		if (scope->caller != NO_SCOPE)
			vec_push(ret, function_of(info, unit, scope));
	}
}

void debug_info_lookup(struct debug_info *info, uint64_t address, source_frames *ret)
{
	const struct range *range = vec_find_range(&info->unit_ranges, address);

	ret->len = 0;
	struct source_frame *frame = vec_push(ret, {});

	if (!range)
		return;
	struct unit *unit = &info->units.items[range->value];

	if (!unit->loaded)
		load_unit(info, unit);
	const struct line_range *row = vec_find_range(&unit->lines, address);

	if (row)
		*frame = (struct source_frame){ NULL, path_of(info, unit, row->file), row->line };
	range = vec_find_range(&unit->scope_ranges, address);
	for (uint32_t at = range ? range->value : NO_SCOPE; at != NO_SCOPE;) {
		struct scope *scope = &unit->scopes.items[at];

		frame->function = function_of(info, unit, scope);
		at = scope->caller;
		if (at != NO_SCOPE)
			frame = vec_push(ret,
					 {
						 .file = path_of(info, unit,
								 number_attribute(&scope->die,
										  DW_AT_call_file,
										  UINT64_MAX)),
						 .line = number_attribute(&scope->die,
									  DW_AT_call_line, 0),
					 });
	}
}

struct error *debug_info_damage(struct debug_info *info)
{
	const char *missing = take(info->missing_unit);
	bool damaged = info->damaged;

	info->damaged = false;
	if (damaged)
		return error_damaged("the DWARF in %s is damaged, so some lines are unknown",
				     info->file->path);
	if (!missing)
		return NULL;
	return error_remedy(
		error_new("no %s or .dwp package matches %s, so some inlined functions are unknown",
			  missing, info->file->path),
		"Pass the directory that has it with --image-path.");
}
