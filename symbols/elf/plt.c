// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/plt.h"

#include "symbols/elf/symbols.h"

/* For all of a file's entries and their names. Any number of entries may share one long name. */
#define MAX_PLT_COST (64 * MIB)

struct slot {
	uint64_t key; /* its address */
	const char *name;
	uint64_t resolver; /* of an IFUNC, when there is no name */
};

struct resolver {
	uint64_t key;
	const char *name;
};

struct plt {
	struct elf_file *file;
	HASH_TABLE(struct slot) slots;
	HASH_TABLE(struct resolver) resolvers;
	VEC(uint64_t) lazy_slots; /* in the order of .rela.plt */
	uint64_t got;		  /* what %ebx holds in i386 code */
	uint64_t cost;
};

bool is_plt_section(const struct elf_section *section)
{
	return (section->header.sh_flags & SHF_EXECINSTR) &&
	       (starts_with(section->name, ".plt") || streq(section->name, ".iplt"));
}

static bool read_relocation(struct plt *plt, Elf_Data *data, int index, GElf_Rela *ret)
{
	GElf_Rel rel;
	uint8_t word[4] = {};

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, ret) != NULL;
	if (!gelf_getrel(data, index, &rel))
		return false;
	/* The addend is in the slot. */
	if (GELF_R_TYPE(rel.r_info) == R_386_IRELATIVE)
		elf_read(plt->file, rel.r_offset, word, sizeof(word));
	struct cursor addend = elf_cursor(plt->file, word, sizeof(word));

	*ret = (GElf_Rela){ rel.r_offset, rel.r_info, cursor_u32(&addend) };
	return true;
}

static bool is_irelative(const struct elf_file *file, const GElf_Rela *rela)
{
	int machine = file->header.e_machine;

	return GELF_R_TYPE(rela->r_info) == (machine == EM_X86_64 ? R_X86_64_IRELATIVE :
					     machine == EM_386	  ? R_386_IRELATIVE :
								    R_AARCH64_IRELATIVE);
}

static void load_slots(struct plt *plt, struct elf_section *section)
{
	struct elf_file *file = plt->file;
	Elf_Data *data = elf_section_data(file, section);
	struct elf_symbol_table symbols;
	GElf_Rela rela;
	GElf_Sym sym;

	elf_symbol_table_init(&symbols, file, elf_section_of_type(file, SHT_DYNSYM));
	for (int i = 0; data && read_relocation(plt, data, i, &rela); i++) {
		if (ends_with(section->name, ".plt"))
			vec_push(&plt->lazy_slots, rela.r_offset);
		if (is_irelative(file, &rela)) {
			hash_get(&plt->slots, rela.r_offset)->resolver = rela.r_addend;
			hash_get(&plt->resolvers, rela.r_addend);
		} else if (GELF_R_SYM(rela.r_info)) {
			hash_get(&plt->slots, rela.r_offset)->name =
				elf_symbol_at(&symbols, GELF_R_SYM(rela.r_info), &sym);
		}
	}
}

static void name_resolvers(struct plt *plt, const struct symtab *symtab)
{
	vec_for_each(symbol, &symtab->symbols) {
		struct resolver *resolver = hash_find(&plt->resolvers, symbol->start);

		/* The IFUNC's own name is the shortest of its aliases: strlen, not strlen_ifunc. */
		if (resolver && symbol->name &&
		    (!resolver->name || strlen(symbol->name) < strlen(resolver->name)))
			resolver->name = symbol->name;
	}
}

static bool skip_code(struct cursor *c, const char *bytes)
{
	size_t len = strlen(bytes);

	return cursor_left(c) >= len && !memcmp(c->data + c->at, bytes, len) &&
	       cursor_bytes(c, len);
}

/* Each of these decodes the entry at @address, and returns its slot or 0. */

static uint64_t decode_x86(const struct plt *plt, struct cursor c, uint64_t address)
{
	bool wide = plt->file->header.e_machine == EM_X86_64;

	skip_code(&c, wide ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb"); /* endbr */
	if (skip_code(&c, wide ? "\x41\xbb" : "\xb9"))		       /* mold: mov $index, %r11d */
		cursor_u32(&c);
	if (skip_code(&c, "\x68")) { /* push $index, where the jump is in a second PLT */
		uint32_t index = cursor_u32(&c) / (wide ? 1 : sizeof(Elf32_Rel));

		return index < plt->lazy_slots.len ? plt->lazy_slots.items[index] : 0;
	}
	skip_code(&c, "\xf2"); /* bnd */
	if (skip_code(&c, "\xff\x25")) {
		int32_t operand = (int32_t)cursor_u32(&c);

		return wide ? address + c.at + operand : (uint32_t)operand;
	}
	if (!wide && skip_code(&c, "\xff\xa3"))
		return (uint32_t)(plt->got + cursor_u32(&c));
	return 0;
}

static uint64_t decode_arm64(struct cursor c, uint64_t address)
{
	c.big_endian = false;
	uint32_t adrp = cursor_u32(&c), ldr = cursor_u32(&c);

	/* adrp x16, page; ldr x17, [x16, offset] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = (int32_t)(((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) << 11) >> 11;

	return (address & ~UINT64_C(0xfff)) + pages * 4096 + (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

static void add_entries(struct plt *plt, struct elf_section *section, struct symtab *symtab)
{
	struct cursor code = elf_section_cursor(plt->file, section);
	bool arm64 = plt->file->header.e_machine == EM_AARCH64;
	size_t first = symtab->symbols.len, step = arm64 ? 4 : 8;

	for (size_t at = 0; at < code.size && plt->cost < MAX_PLT_COST; at += step) {
		struct cursor entry = elf_cursor(plt->file, code.data + at, code.size - at);
		uint64_t address = section->header.sh_addr + at;
		const struct slot *slot =
			hash_find(&plt->slots, arm64 ? decode_arm64(entry, address) :
						       decode_x86(plt, entry, address));

		plt->cost += step;
		if (!slot)
			continue;
		const char *target = slot->name ?: hash_get(&plt->resolvers, slot->resolver)->name;
		_cleanup_free_ char *name = target ? xasprintf("%s@plt", target) : NULL;

		plt->cost += sizeof(struct symbol) + (name ? strlen(name) : 0);
		/* An entry is 16 bytes, unless the next one comes sooner. */
		if (symtab->symbols.len > first)
			vec_last(&symtab->symbols)->size =
				MIN(address - vec_last(&symtab->symbols)->start, 16);
		symtab_add(symtab, (struct symbol){ address, MIN(entry.size, 16), 0, name,
						    .rank = RANK_MADE });
	}
}

void plt_add_symbols(struct elf_file *file, struct symtab *symtab)
{
	int machine = file->header.e_machine;

	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return;
	struct elf_section *got = elf_section_named(file, ".got.plt") ?:
					  elf_section_named(file, ".got");
	struct plt plt = { .file = file, .got = got ? got->header.sh_addr : 0 };

	vec_for_each(section, &file->sections) {
		uint32_t type = section->header.sh_type;

		if ((type == SHT_RELA || type == SHT_REL) && (section->header.sh_flags & SHF_ALLOC))
			load_slots(&plt, section);
	}
	name_resolvers(&plt, symtab);
	vec_for_each(section, &file->sections) {
		if (is_plt_section(section))
			add_entries(&plt, section, symtab);
	}
	hash_deinit(&plt.slots);
	hash_deinit(&plt.resolvers);
	vec_deinit(&plt.lazy_slots);
}
