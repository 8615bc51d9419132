// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/inferred_sections.h"

#include <dwarf.h>

#define MAX_DYNAMIC_ENTRIES 4096
#define MAX_DYNAMIC_SYMBOLS (1 << 24)
#define MAX_CHAIN_LENGTH 4096
#define GNU_HASH_HEADER_SIZE 16

/* The addresses and sizes that the dynamic table gives. */
struct dynamic {
	uint64_t symbols, strings, strings_size, hash, gnu_hash, versions;
};

/* Reads a number from the loaded image, or 0. */
static uint64_t read_number(const struct elf_file *file, uint64_t address, size_t size)
{
	uint8_t bytes[8] = {};
	struct cursor c = elf_cursor(file, bytes, size);

	return elf_read(file, address, bytes, size) ? cursor_uint(&c, size) : 0;
}

/*
 * Adds a section, cut off at the end of its segment. Returns its index, or 0 if it is not loaded.
 */
static uint32_t add_section(struct elf_file *file, const char *name, GElf_Shdr header)
{
	vec_for_each(segment, &file->segments) {
		uint64_t within = header.sh_addr - segment->p_vaddr;

		if (within >= segment->p_filesz)
			continue;
		header.sh_flags |= SHF_ALLOC;
		header.sh_offset = segment->p_offset + within;
		header.sh_size = MIN(header.sh_size, segment->p_filesz - within);
		vec_push(&file->sections, { .name = name, .header = header });
		return file->sections.len - 1;
	}
	return 0;
}

static void add_bytes(struct elf_file *file, const char *name, uint64_t address, uint64_t size)
{
	add_section(file, name,
		    (GElf_Shdr){ .sh_type = SHT_PROGBITS, .sh_addr = address, .sh_size = size });
}

static struct dynamic read_dynamic(const struct elf_file *file, const GElf_Phdr *segment)
{
	size_t word = elf_word_size(file);
	struct dynamic d = {};

	for (size_t i = 0; i < MIN(segment->p_filesz / (2 * word), MAX_DYNAMIC_ENTRIES); i++) {
		uint64_t value = read_number(file, segment->p_vaddr + (2 * i + 1) * word, word);

		switch (read_number(file, segment->p_vaddr + 2 * i * word, word)) {
		case DT_NULL:
			return d;
		case DT_SYMTAB:
			d.symbols = value;
			break;
		case DT_STRTAB:
			d.strings = value;
			break;
		case DT_STRSZ:
			d.strings_size = value;
			break;
		case DT_HASH:
			d.hash = value;
			break;
		case DT_GNU_HASH:
			d.gnu_hash = value;
			break;
		case DT_VERSYM:
			d.versions = value;
			break;
		default:
			break;
		}
	}
	return d;
}

/*
 * The last symbol ends the chain of the bucket that starts last. The low bit marks a chain's end.
 */
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t table)
{
	uint64_t nr_buckets = read_number(file, table, 4), first = read_number(file, table + 4, 4);
	uint64_t buckets = table + GNU_HASH_HEADER_SIZE +
			   read_number(file, table + 8, 4) * elf_word_size(file);
	uint64_t chains = buckets + 4 * nr_buckets, last = 0;

	if (nr_buckets > MAX_DYNAMIC_SYMBOLS)
		return 0;
	_cleanup_free_ void *bytes = xcalloc(nr_buckets, 4);
	struct cursor c =
		elf_cursor(file, bytes,
			   elf_read(file, buckets, bytes, 4 * nr_buckets) ? 4 * nr_buckets : 0);

	while (cursor_left(&c)) {
		uint64_t start = cursor_u32(&c);

		last = MAX(last, start);
	}
	if (last < first)
		return first;
	for (size_t steps = 0; steps < MAX_CHAIN_LENGTH; steps++, last++) {
		uint64_t hash = read_number(file, chains + 4 * (last - first), 4);

		if (!hash || (hash & 1))
			break;
	}
	return last + 1;
}

static void add_dynamic_symbols(struct elf_file *file, const GElf_Phdr *segment)
{
	struct dynamic d = read_dynamic(file, segment);
	uint64_t count = d.hash	    ? read_number(file, d.hash + 4, 4) :
			 d.gnu_hash ? count_by_gnu_hash(file, d.gnu_hash) :
				      0;

	if (!d.symbols || !d.strings || !count)
		return;
	uint32_t strings = add_section(file, ".dynstr",
				       (GElf_Shdr){ .sh_type = SHT_STRTAB,
						    .sh_addr = d.strings,
						    .sh_size = d.strings_size });

	add_section(file, ".dynsym",
		    (GElf_Shdr){ .sh_type = SHT_DYNSYM,
				 .sh_addr = d.symbols,
				 .sh_link = strings,
				 .sh_size = gelf_fsize(file->elf, ELF_T_SYM, count, EV_CURRENT) });
	if (d.versions)
		add_section(file, ".gnu.version",
			    (GElf_Shdr){ .sh_type = SHT_GNU_versym,
					 .sh_addr = d.versions,
					 .sh_size = 2 * count });
}

/* .eh_frame_hdr points to .eh_frame, which ends with a terminator and has no recorded size. */
static void add_unwind_tables(struct elf_file *file, const GElf_Phdr *segment)
{
	uint64_t header = segment->p_vaddr;

	add_bytes(file, ".eh_frame_hdr", header, segment->p_filesz);
	if (read_number(file, header + 1, 1) == (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		add_bytes(file, ".eh_frame", header + 4 + (int32_t)read_number(file, header + 4, 4),
			  UINT64_MAX);
}

void elf_infer_sections(struct elf_file *file)
{
	GElf_Phdr segment, dynamic = {}, unwind = {};

	file->sections_are_inferred = true;
	vec_push(&file->sections, { .name = "" });
	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			vec_push(&file->sections,
				 { .name = ".text",
				   .header = { .sh_type = SHT_PROGBITS,
					       .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
					       .sh_addr = segment.p_vaddr,
					       .sh_offset = segment.p_offset,
					       .sh_size = segment.p_filesz } });
		else if (segment.p_type == PT_INTERP && !elf_section_named(file, ".interp"))
			add_bytes(file, ".interp", segment.p_vaddr, segment.p_filesz);
		else if (segment.p_type == PT_DYNAMIC)
			dynamic = segment;
		else if (segment.p_type == PT_GNU_EH_FRAME)
			unwind = segment;
	}
	if (dynamic.p_filesz)
		add_dynamic_symbols(file, &dynamic);
	if (unwind.p_filesz)
		add_unwind_tables(file, &unwind);
}
