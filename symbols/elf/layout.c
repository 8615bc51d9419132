// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/layout.h"

#include "symbols/elf/symbols.h"

static uint64_t align_down(uint64_t value, uint64_t alignment)
{
	return value & ~(alignment - 1);
}

/*
 * A mapping is a part of one segment, or whole segments. The second kind is made by a loader that
 * first reserves room for the whole file, and by the kernel when it merges neighbours.
 */
static bool fits_pages(const struct elf_file *file, struct file_mapping mapping, uint64_t page)
{
	uint64_t end = mapping.offset + mapping.size;
	bool starts_with_segment = false, ends_with_segment = false;

	vec_for_each(segment, &file->segments) {
		uint64_t first = align_down(segment->p_offset, page);
		uint64_t last = align_up(segment->p_offset + segment->p_filesz, page);

		if (mapping.offset >= first && end <= last)
			return true;
		starts_with_segment |= mapping.offset == first;
		ends_with_segment |= end == last ||
				     (end > last && segment == vec_last(&file->segments));
	}
	return starts_with_segment && ends_with_segment;
}

/* A program that is not position-independent is mapped at its link-time addresses. */
static bool fits_fixed_address(const struct elf_file *file, struct file_mapping mapping)
{
	bool overlaps = false;

	vec_for_each(segment, &file->segments) {
		if (mapping.start - mapping.offset == segment->p_vaddr - segment->p_offset)
			return true;
		overlaps |= mapping.start < segment->p_vaddr + segment->p_memsz &&
			    segment->p_vaddr < mapping.start + mapping.size;
	}
	/* An emulator may have put it elsewhere. */
	return !overlaps;
}

bool elf_fits_mapping(const struct elf_file *file, struct file_mapping mapping)
{
	bool is_x86 = file->header.e_machine == EM_X86_64 || file->header.e_machine == EM_386;
	uint64_t bounds = mapping.start | mapping.offset | mapping.size, page = 4 * KIB;

	if (!mapping.size || !file->segments.len || bounds % page)
		return true;
	if (file->header.e_type == ET_EXEC && !fits_fixed_address(file, mapping))
		return false;
	/* The page size of the machine that ran it is not known. */
	for (; page <= (is_x86 ? 4 : 64) * KIB && bounds % page == 0; page *= 4) {
		if (fits_pages(file, mapping, page))
			return true;
	}
	return false;
}

static const GElf_Shdr *text_of(const struct elf_file *file)
{
	vec_for_each(section, &file->sections) {
		if (!file->sections_are_inferred && streq(section->name, ".text"))
			return &section->header;
	}
	return NULL;
}

bool elf_fits_binary(const struct elf_file *file, const struct elf_file *binary)
{
	const GElf_Shdr *ours = text_of(file), *theirs = text_of(binary);

	return file->header.e_entry == binary->header.e_entry &&
	       (!ours || !theirs ||
		(ours->sh_addr == theirs->sh_addr && ours->sh_size == theirs->sh_size));
}

struct start {
	uint64_t address;
	bool has_symbol;
	/*
	 * A running sum of these gives the number of functions that the address is in the middle
	 * of.
	 */
	int64_t enclosing_change;
};

bool elf_fits_functions(struct elf_file *file, const address_list *starts)
{
	_cleanup_vec_ VEC(struct start) all = {};
	struct elf_symbol_table table;
	int64_t enclosing = 0;
	GElf_Sym sym;

	if (!starts->len)
		return true;
	vec_for_each(start, starts) {
		if (!all.len || vec_last(&all)->address != *start)
			vec_push(&all, { .address = *start });
	}
	elf_symbol_table_init(&table, file,
			      elf_section_of_type(file, SHT_SYMTAB) ?:
				      elf_section_of_type(file, SHT_DYNSYM));
	for (size_t i = 0; i < table.count; i++) {
		/* Reading the names would take most of the time. */
		if (!gelf_getsym(table.data, (int)i, &sym) || !sym.st_name ||
		    sym.st_shndx == SHN_UNDEF)
			continue;
		uint64_t at = elf_symbol_address(file, &sym);
		size_t after = vec_rank(&all, address, at);

		if (after && all.items[after - 1].address == at)
			all.items[after - 1].has_symbol = true;
		if (GELF_ST_TYPE(sym.st_info) != STT_FUNC || after == all.len ||
		    all.items[after].address - at >= sym.st_size)
			continue;
		size_t beyond = vec_rank(&all, address, at + sym.st_size - 1);

		all.items[after].enclosing_change++;
		if (beyond < all.len)
			all.items[beyond].enclosing_change--;
	}
	vec_for_each(start, &all) {
		enclosing += start->enclosing_change;
		if (enclosing > 0 && !start->has_symbol)
			return false;
	}
	return true;
}
