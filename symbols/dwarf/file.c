// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/file.h"

#include "symbols/elf/symbols.h"

static bool is_needed(const char *suffix, enum dwarf_use use)
{
	static const char *const for_source[] = { "info",     "abbrev",	     "line", "line_str",
						  "str",      "str_offsets", "addr", "ranges",
						  "rnglists", "types" };

	if (use == DWARF_FOR_FRAMES)
		return streq(suffix, "frame");
	array_for_each(name, for_source) {
		if (streq(suffix, *name))
			return true;
	}
	return false;
}

/* Debug sections use only absolute relocations. Returns the size of the field, or 0. */
static size_t relocation_size(int machine, uint32_t type)
{
	if (machine == EM_X86_64)
		return type == R_X86_64_64			   ? 8 :
		       type == R_X86_64_32 || type == R_X86_64_32S ? 4 :
								     0;
	return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
}

static void relocate(struct elf_file *file, struct elf_section *relocations, Elf_Data *target)
{
	Elf_Data *data = elf_section_data(file, relocations);
	struct elf_symbol_table symbols;
	GElf_Rela rela;

	elf_symbol_table_init(&symbols, file, elf_section_of_type(file, SHT_SYMTAB));
	for (int i = 0; data && gelf_getrela(data, i, &rela); i++) {
		size_t size = relocation_size(file->header.e_machine, GELF_R_TYPE(rela.r_info));
		GElf_Sym sym = {};

		elf_symbol_at(&symbols, GELF_R_SYM(rela.r_info), &sym);
		uint64_t value = sym.st_value + rela.r_addend;

		if (sym.st_shndx < file->sections.len)
			value += file->sections.items[sym.st_shndx].header.sh_addr;
		for (size_t byte = 0; byte < size && in_bounds(rela.r_offset, size, target->d_size);
		     byte++)
			((uint8_t *)target->d_buf)[rela.r_offset + byte] = value >> 8 * byte;
	}
}

static struct error *relocate_module(struct elf_file *file, enum dwarf_use use)
{
	int machine = file->header.e_machine;

	if ((machine != EM_X86_64 && machine != EM_AARCH64) ||
	    file->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("%s: ovprof reads the DWARF of x86-64 and arm64 modules only",
				 file->path);
	elf_lay_out_module(file);
	vec_for_each(section, &file->sections) {
		if (section->header.sh_type != SHT_RELA ||
		    section->header.sh_info >= file->sections.len)
			continue;
		struct elf_section *target = &file->sections.items[section->header.sh_info];
		const char *suffix = starts_with(target->name, ".debug_");
		Elf_Data *data = suffix && is_needed(suffix, use) ? elf_section_data(file, target) :
								    NULL;

		if (data)
			relocate(file, section, data);
	}
	return NULL;
}

struct error *dwarf_file_open(struct elf_file *file, enum dwarf_use use, Dwarf **ret)
{
	vec_for_each(section, &file->sections) {
		const char *suffix = starts_with(section->name, ".debug_") ?:
					     starts_with(section->name, ".zdebug_");

		if (!suffix || section->header.sh_type == SHT_NOBITS || !section->header.sh_size)
			continue;
		if (!is_needed(suffix, use)) {
			section->header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section->scn, &section->header);
		} else if (!elf_section_data(file, section)) {
			return error_damaged("%s is damaged or truncated: cannot read %s",
					     file->path, section->name);
		}
	}
	if (file->header.e_type == ET_REL)
		TRY(relocate_module(file, use));
	*ret = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return *ret ? NULL :
		      error_new("cannot read the DWARF in %s: %s", file->path, dwarf_errmsg(-1));
}

struct cursor dwarf_section_cursor(struct elf_file *file, struct elf_section *section)
{
	/* This does nothing if libdw, or an earlier call, has decompressed it. */
	if (section && starts_with(section->name, ".zdebug_"))
		elf_compress_gnu(section->scn, 0, 0);
	return elf_section_cursor(file, section);
}

struct cursor dwarf_section_named(struct elf_file *file, const char *suffix)
{
	_cleanup_free_ char *plain = xasprintf(".debug_%s", suffix),
			    *packed = xasprintf(".zdebug_%s", suffix);

	return dwarf_section_cursor(file, elf_section_named(file, plain) ?:
						  elf_section_named(file, packed));
}

const char *dwarf_own_string(Dwarf_Die *die, unsigned int attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr(die, attribute, &found));
}
