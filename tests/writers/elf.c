// SPDX-License-Identifier: GPL-2.0-or-later
/* The file is laid out as the ELF header, the sections in order, and then the two header tables. */
#include "tests/writers/elf.h"

#define PAGE 0x1000

/* The size of one of libelf's structures, such as Shdr, in this file. */
#define SIZE_OF(elf, type) ((elf)->is_32_bit ? sizeof(Elf32_##type) : sizeof(Elf64_##type))

void elf_writer_deinit(struct elf_writer *elf)
{
	vec_deinit(&elf->sections);
	vec_deinit(&elf->segments);
	vec_deinit(&elf->symbols);
	vec_deinit(&elf->section_names);
	vec_deinit(&elf->file);
}

void elf_put(const struct elf_writer *elf, buffer *b, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		vec_push(b, (char)(value >> 8 * (elf->big_endian ? size - 1 - i : i)));
}

static void add_segment(struct elf_writer *elf, uint32_t type, const GElf_Shdr *section)
{
	vec_push(&elf->segments,
		 { .p_type = type,
		   .p_flags = PF_R | (section->sh_flags & SHF_EXECINSTR ? PF_X : 0),
		   .p_offset = section->sh_offset,
		   .p_vaddr = section->sh_addr,
		   .p_filesz = section->sh_type == SHT_NOBITS ? 0 : section->sh_size,
		   .p_memsz = section->sh_size,
		   .p_align = type == PT_LOAD ? PAGE : 4 });
}

static uint32_t add_section_name(struct elf_writer *elf, const char *name)
{
	vec_extend_to(&elf->section_names, 1);
	return put_string(&elf->section_names, name);
}

uint16_t elf_add_section_spec(struct elf_writer *elf, struct elf_section_spec spec)
{
	bool is_loaded = (spec.flags & SHF_ALLOC) && elf->type != ET_REL;

	vec_extend_to(&elf->file, SIZE_OF(elf, Ehdr));
	pad_buffer(&elf->file, 8);
	/* mmap() needs the offset and the address to be at the same place in their pages. */
	if (is_loaded)
		vec_extend_to(&elf->file, elf->file.len + (spec.address - elf->file.len) % PAGE);
	GElf_Shdr section = {
		.sh_name = add_section_name(elf, spec.name),
		.sh_type = spec.type ?: SHT_PROGBITS,
		.sh_flags = spec.flags,
		.sh_addr = spec.address,
		.sh_offset = elf->file.len,
		.sh_size = MAX(spec.size, spec.contents.size),
		.sh_link = spec.link,
		.sh_info = spec.info,
		.sh_addralign = spec.type == SHT_NOTE ? 4 : 1,
		.sh_entsize = spec.entry_size,
	};

	if (spec.type != SHT_NOBITS) {
		buffer_append(&elf->file, spec.contents.data, spec.contents.size);
		vec_extend_to(&elf->file, section.sh_offset + section.sh_size);
	}
	if (is_loaded)
		add_segment(elf, PT_LOAD, &section);
	if (spec.segment_type)
		add_segment(elf, spec.segment_type, &section);
	vec_push(&elf->sections, section);
	return elf->sections.len;
}

void elf_add_symbol_spec(struct elf_writer *elf, struct elf_symbol_spec symbol)
{
	vec_push(&elf->symbols, symbol);
}

void elf_add_note(struct elf_writer *elf, const char *owner, uint32_t type,
		  struct cursor description)
{
	_cleanup_vec_ buffer note = {};

	elf_put(elf, &note, strlen(owner) + 1, 4);
	elf_put(elf, &note, description.size, 4);
	elf_put(elf, &note, type, 4);
	put_string(&note, owner);
	pad_buffer(&note, 4);
	buffer_append(&note, description.data, description.size);
	pad_buffer(&note, 4);
	elf_add_section(elf, ".note", SHT_NOTE, .contents = buffer_cursor(&note),
			.segment_type = PT_NOTE);
}

static uint16_t section_at(const struct elf_writer *elf, uint64_t address)
{
	vec_for_each(section, &elf->sections) {
		if ((section->sh_flags & SHF_ALLOC) &&
		    address - section->sh_addr < section->sh_size)
			return section - elf->sections.items + 1;
	}
	return SHN_UNDEF;
}

uint64_t elf_writer_offset(const struct elf_writer *elf, uint64_t address)
{
	uint16_t index = section_at(elf, address);

	if (index == SHN_UNDEF)
		abort();
	const GElf_Shdr *section = &elf->sections.items[index - 1];

	return section->sh_offset + address - section->sh_addr;
}

static void put_symbol(const struct elf_writer *elf, buffer *b, uint32_t name,
		       const struct elf_symbol_spec *symbol)
{
	elf_put(elf, b, name, 4);
	if (elf->is_32_bit) {
		elf_put_word(elf, b, symbol->address);
		elf_put_word(elf, b, symbol->size);
	}
	elf_put(elf, b, GELF_ST_INFO(symbol->binding, symbol->type), 1);
	elf_put(elf, b, STV_DEFAULT, 1);
	elf_put(elf, b, symbol->section ?: section_at(elf, symbol->address), 2);
	if (!elf->is_32_bit) {
		elf_put_word(elf, b, symbol->address);
		elf_put_word(elf, b, symbol->size);
	}
}

static void add_symbol_table(struct elf_writer *elf, bool dynamic)
{
	_cleanup_vec_ buffer table = {}, names = {};
	uint32_t first_global = 0;

	vec_extend_to(&table, SIZE_OF(elf, Sym));
	put_string(&names, "");
	/* Local symbols must come first. */
	for (int global = 0; global < 2; global++) {
		first_global = table.len / SIZE_OF(elf, Sym);
		vec_for_each(symbol, &elf->symbols) {
			if (symbol->dynamic == dynamic && (symbol->binding != STB_LOCAL) == global)
				put_symbol(elf, &table, put_string(&names, symbol->name), symbol);
		}
	}
	if (table.len == SIZE_OF(elf, Sym))
		return;
	uint16_t strings = elf_add_section(elf, dynamic ? ".dynstr" : ".strtab", SHT_STRTAB,
					   .contents = buffer_cursor(&names));

	elf_add_section(elf, dynamic ? ".dynsym" : ".symtab", dynamic ? SHT_DYNSYM : SHT_SYMTAB,
			.contents = buffer_cursor(&table), .link = strings, .info = first_global,
			.entry_size = SIZE_OF(elf, Sym));
}

static void put_segment_header(struct elf_writer *elf, const GElf_Phdr *segment)
{
	buffer *b = &elf->file;

	elf_put(elf, b, segment->p_type, 4);
	elf_put(elf, b, segment->p_flags, elf->is_32_bit ? 0 : 4);
	elf_put_word(elf, b, segment->p_offset);
	elf_put_word(elf, b, segment->p_vaddr);
	elf_put_word(elf, b, segment->p_paddr);
	elf_put_word(elf, b, segment->p_filesz);
	elf_put_word(elf, b, segment->p_memsz);
	elf_put(elf, b, segment->p_flags, elf->is_32_bit ? 4 : 0);
	elf_put_word(elf, b, segment->p_align);
}

static void put_section_header(struct elf_writer *elf, const GElf_Shdr *section)
{
	buffer *b = &elf->file;

	elf_put(elf, b, section->sh_name, 4);
	elf_put(elf, b, section->sh_type, 4);
	elf_put_word(elf, b, section->sh_flags);
	elf_put_word(elf, b, section->sh_addr);
	elf_put_word(elf, b, section->sh_offset);
	elf_put_word(elf, b, section->sh_size);
	elf_put(elf, b, section->sh_link, 4);
	elf_put(elf, b, section->sh_info, 4);
	elf_put_word(elf, b, section->sh_addralign);
	elf_put_word(elf, b, section->sh_entsize);
}

static void set_file_header(struct elf_writer *elf, uint64_t segments_at, uint64_t sections_at)
{
	_cleanup_vec_ buffer b = {};

	buffer_puts(&b, ELFMAG);
	vec_push(&b, elf->is_32_bit ? ELFCLASS32 : ELFCLASS64);
	vec_push(&b, elf->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
	vec_push(&b, EV_CURRENT);
	vec_extend_to(&b, EI_NIDENT);
	elf_put(elf, &b, elf->type ?: ET_DYN, 2);
	elf_put(elf, &b, elf->machine ?: EM_X86_64, 2);
	elf_put(elf, &b, EV_CURRENT, 4);
	elf_put_word(elf, &b, elf->entry);
	elf_put_word(elf, &b, elf->segments.len ? segments_at : 0);
	elf_put_word(elf, &b, sections_at);
	elf_put(elf, &b, 0, 4); /* flags */
	elf_put(elf, &b, SIZE_OF(elf, Ehdr), 2);
	elf_put(elf, &b, SIZE_OF(elf, Phdr), 2);
	elf_put(elf, &b, elf->segments.len, 2);
	elf_put(elf, &b, SIZE_OF(elf, Shdr), 2);
	elf_put(elf, &b, sections_at ? elf->sections.len + 1 : 0, 2);
	elf_put(elf, &b, sections_at ? elf->sections.len : 0, 2); /* .shstrtab is last */
	memcpy(elf->file.items, b.items, b.len);
}

static void add_section_names(struct elf_writer *elf)
{
	_cleanup_vec_ buffer names = {};

	/* The table holds its own name too. */
	vec_extend_to(&elf->section_names, 1);
	buffer_append(&names, elf->section_names.items, elf->section_names.len);
	put_string(&names, ".shstrtab");
	elf_add_section(elf, ".shstrtab", SHT_STRTAB, .contents = buffer_cursor(&names));
}

buffer *elf_writer_finish(struct elf_writer *elf)
{
	if (elf->finished)
		return &elf->file;
	elf->finished = true;
	add_symbol_table(elf, true);
	add_symbol_table(elf, false);
	add_section_names(elf);
	pad_buffer(&elf->file, 8);
	uint64_t segments_at = elf->file.len;

	vec_for_each(segment, &elf->segments)
		put_segment_header(elf, segment);
	set_file_header(elf, segments_at, elf->omit_section_headers ? 0 : elf->file.len);
	if (elf->omit_section_headers)
		return &elf->file;
	put_section_header(elf, &(GElf_Shdr){});
	vec_for_each(section, &elf->sections)
		put_section_header(elf, section);
	return &elf->file;
}

void elf_writer_save(struct elf_writer *elf, const char *path)
{
	const buffer *bytes = elf_writer_finish(elf);
	FILE *file = fopen(path, "w");

	if (!file || fwrite(bytes->items, 1, bytes->len, file) != bytes->len || fclose(file) != 0)
		abort();
}

struct error *elf_writer_open(struct elf_writer *elf, struct elf_file **ret)
{
	return elf_file_from_memory(elf_writer_finish(elf), "test.elf", ret);
}
