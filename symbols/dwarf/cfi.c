// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/cfi.h"

#include <dwarf.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "symbols/dwarf/file.h"
#include "symbols/elf/arch.h"
#include "symbols/elf/symbols.h"

struct cfi {
	Dwarf_CFI *table;
	/* For .debug_frame. */
	struct elf_file *file;
	Dwarf *dwarf;
	/* For cfi_from_sections(). */
	buffer contents;
	Elf *elf;
};

struct loaded_section {
	struct cursor bytes;
	uint64_t address;
};

/*
 * libdw reads tables only from ELF files, so this makes the smallest 64-bit file that it accepts.
 * @index is the .eh_frame_hdr, and may be empty.
 */
static struct cfi *cfi_from_sections(uint16_t machine, struct loaded_section index,
				     struct loaded_section eh_frame)
{
	struct wrapper {
		Elf64_Ehdr header;
		Elf64_Shdr sections[4];
		char names[32];
	} wrapper = {
		{ .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			       HOST_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT },
		  .e_type = ET_DYN,
		  .e_machine = machine,
		  .e_version = EV_CURRENT,
		  .e_shoff = offsetof(struct wrapper, sections),
		  .e_ehsize = sizeof(Elf64_Ehdr),
		  .e_shentsize = sizeof(Elf64_Shdr),
		  .e_shnum = 4,
		  .e_shstrndx = 1 },
		{ {},
		  { .sh_type = SHT_STRTAB,
		    .sh_offset = offsetof(struct wrapper, names),
		    .sh_size = sizeof(wrapper.names) },
		  { .sh_name = index.bytes.size ? sizeof("\0.eh_frame") : 0,
		    .sh_type = SHT_PROGBITS,
		    .sh_addr = index.address,
		    .sh_offset = sizeof(wrapper),
		    .sh_size = index.bytes.size },
		  { .sh_name = 1,
		    .sh_type = SHT_PROGBITS,
		    .sh_addr = eh_frame.address,
		    .sh_offset = sizeof(wrapper) + index.bytes.size,
		    .sh_size = eh_frame.bytes.size } },
		"\0.eh_frame\0.eh_frame_hdr",
	};
	struct cfi *cfi = new0(struct cfi);

	buffer_append(&cfi->contents, &wrapper, sizeof(wrapper));
	buffer_append(&cfi->contents, index.bytes.data, index.bytes.size);
	buffer_append(&cfi->contents, eh_frame.bytes.data, eh_frame.bytes.size);
	elf_version(EV_CURRENT);
	cfi->elf = elf_memory(cfi->contents.items, cfi->contents.len);
	cfi->table = cfi->elf ? dwarf_getcfi_elf(cfi->elf) : NULL;
	if (cfi->table)
		return cfi;
	cfi_destroy(cfi);
	return NULL;
}

/* libdw reads these whole, whatever their size; and the whole file, if it cannot find them. */
static bool eh_frame_is_readable(struct elf_file *file)
{
	vec_for_each(section, &file->sections) {
		if (starts_with(section->name, ".eh_frame") &&
		    (section->header.sh_size > MAX_UNPACKED ||
		     section->header.sh_type == SHT_NOBITS))
			return false;
	}
	struct elf_section *section = elf_section_named(file, ".eh_frame");
	struct stat st;

	if (file->sections_are_inferred)
		return fstat(file->fd, &st) == 0 && (uint64_t)st.st_size <= MAX_UNPACKED &&
		       elf_section_data(file, section);
	return elf_section_data(file, section) &&
	       streq(elf_strptr(file->elf, file->header.e_shstrndx, section->header.sh_name) ?: "",
		     section->name);
}

/*
 * libdw uses .eh_frame_hdr only if that comes first, and otherwise parses every entry. gold, mold
 * and BOLT put it last, so this reorders the two. Returns NULL for other files.
 */
static struct cfi *cfi_with_index_first(struct elf_file *file)
{
	struct elf_section *index = elf_section_named(file, ".eh_frame_hdr"),
			   *eh_frame = elf_section_named(file, ".eh_frame");
	struct cursor bytes = elf_section_cursor(file, eh_frame);

	if (!index || index < eh_frame || file->sections_are_inferred || elf_word_size(file) != 8 ||
	    bytes.big_endian != HOST_BIG_ENDIAN)
		return NULL;
	return cfi_from_sections(file->header.e_machine,
				 (struct loaded_section){ elf_section_cursor(file, index),
							  index->header.sh_addr },
				 (struct loaded_section){ bytes, eh_frame->header.sh_addr });
}

struct cfi *cfi_from_eh_frame(struct elf_file *file)
{
	if (!eh_frame_is_readable(file))
		return NULL;
	struct cfi *cfi = cfi_with_index_first(file);

	if (cfi)
		return cfi;
	Dwarf_CFI *table = dwarf_getcfi_elf(file->elf);

	if (!table)
		return NULL;
	cfi = new0(struct cfi);
	elf_section_data(file, elf_section_named(file, ".eh_frame_hdr"));
	cfi->table = table;
	return cfi;
}

static uint64_t size_of_function_at_zero(struct elf_file *file)
{
	struct elf_symbol_table table;
	GElf_Sym sym;

	elf_symbol_table_init(&table, file, elf_section_of_type(file, SHT_SYMTAB));
	for (size_t i = 0; i < table.count; i++) {
		if (elf_symbol_at(&table, i, &sym) && GELF_ST_TYPE(sym.st_info) == STT_FUNC &&
		    sym.st_size && !elf_symbol_address(file, &sym))
			return sym.st_size;
	}
	return 0;
}

/*
 * The linker leaves the entry of a discarded function in .debug_frame, at address 0. Firmware can
 * have code there, which must not get those rules. So this sets the sizes of such entries to 0.
 */
static void empty_discarded_entries(struct elf_file *file)
{
	struct cursor c = dwarf_section_named(file, "frame");
	uint64_t live_size = size_of_function_at_zero(file);
	uint8_t *live = NULL;

	while (cursor_left(&c) && !c.bad) {
		struct cursor entry = cursor_slice(&c, cursor_u32(&c));
		uint32_t cie = cursor_u32(&entry), start = cursor_u32(&entry);
		uint32_t size = cursor_u32(&entry);

		if (entry.bad || cie == DW_CIE_ID_32 || start)
			continue;
		uint8_t *field = (uint8_t *)entry.data + entry.at - sizeof(size);

		if (size == live_size && !live) {
			live = field;
			continue;
		}
		memset(field, 0, sizeof(size));
		/* Either of the two could be the discarded one. */
		if (size == live_size)
			memset(live, 0, sizeof(size));
	}
}

struct cfi *cfi_from_debug_frame(struct elf_file *file, const struct finder *finder)
{
	struct cfi *cfi = new0(struct cfi);

	cfi->file = file;
	if (!elf_section_named(file, ".debug_frame") && !elf_section_named(file, ".zdebug_frame")) {
		struct wanted_image wanted = { file->path, file->build_id.hex, .binary = file };

		cfi->file = finder_find(finder, &wanted, WANT_FRAMES, NULL);
		elf_file_close(file);
	}
	if (cfi->file && !failed(dwarf_file_open(cfi->file, DWARF_FOR_FRAMES, &cfi->dwarf)))
		cfi->table = dwarf_getcfi(cfi->dwarf);
	if (!cfi->table) {
		cfi_destroy(cfi);
		return NULL;
	}
	if (arch_of_firmware(cfi->file))
		empty_discarded_entries(cfi->file);
	elf_file_detach(cfi->file);
	return cfi;
}

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	if (cfi->table && !cfi->dwarf)
		dwarf_cfi_end(cfi->table);
	dwarf_end(cfi->dwarf);
	elf_file_close(cfi->file);
	elf_end(cfi->elf);
	vec_deinit(&cfi->contents);
	free(cfi);
}

static bool set_base(const struct arch *arch, uint64_t base, uint64_t offset,
		     struct register_move *move)
{
	move->base = base;
	move->offset = (int32_t)offset;
	return base < arch->nr_registers && (int64_t)offset == move->offset;
}

static bool is_register_plus_offset(const struct arch *arch, const Dwarf_Op *op,
				    struct register_move *move)
{
	if (op->atom == DW_OP_bregx)
		return set_base(arch, op->number, op->number2, move);
	return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 &&
	       set_base(arch, op->atom - DW_OP_breg0, op->number, move);
}

/* An x86 PLT says: sp + offset + (((pc & 15) >= N) << M). At a known address that is a constant. */
static bool fold_plt_expression(const struct arch *arch, const Dwarf_Op *ops, size_t count,
				uint64_t address, struct register_move *cfa)
{
	if (count != 9 || ops[1].atom != DW_OP_breg0 + arch->pc || ops[1].number ||
	    ops[2].atom != DW_OP_lit15 || ops[3].atom != DW_OP_and || ops[5].atom != DW_OP_ge ||
	    ops[7].atom != DW_OP_shl || ops[8].atom != DW_OP_plus)
		return false;
	unsigned int threshold = ops[4].atom - DW_OP_lit0, shift = ops[6].atom - DW_OP_lit0;

	return threshold < 16 && shift < 4 &&
	       set_base(arch, cfa->base,
			cfa->offset + ((int64_t)((address & 15) >= threshold) << shift), cfa);
}

static bool convert_cfa(const struct arch *arch, Dwarf_Frame *frame, uint64_t address,
			struct register_move *cfa)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count ||
	    !is_register_plus_offset(arch, &ops[0], cfa))
		return false;
	cfa->load = count == 2 && ops[1].atom == DW_OP_deref;
	return count == 1 || cfa->load || fold_plt_expression(arch, ops, count, address, cfa);
}

static bool convert_register(const struct arch *arch, const Dwarf_Op *ops, size_t count,
			     struct register_move *move)
{
	if (count == 1 && ops[0].atom == DW_OP_regx)
		return set_base(arch, ops[0].number, 0, move);
	move->load = ops[count - 1].atom != DW_OP_stack_value;
	count -= !move->load;
	/* libdw starts every location with the CFA, whether or not the rest uses it. */
	if (!count || count > 2 || ops[0].atom != DW_OP_call_frame_cfa)
		return false;
	if (count == 2 && ops[1].atom != DW_OP_plus_uconst)
		return is_register_plus_offset(arch, &ops[1], move);
	bool fits = set_base(arch, 0, count == 2 ? ops[1].number : 0, move);

	move->base = BASE_CFA;
	return fits;
}

static enum rule_kind convert_frame(const struct arch *arch, Dwarf_Frame *frame, uint64_t address,
				    struct unwind_rule *rule)
{
	bool signal = false;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &signal);
	bool plain = convert_cfa(arch, frame, address, &rule->cfa);

	rule->signal = signal;
	if (return_register < 0 || return_register >= arch->nr_registers)
		return RULE_EXPRESSION;
	rule->return_register = return_register;
	for (int i = 0; i < arch->nr_registers; i++) {
		Dwarf_Op space[3], *ops;
		size_t count;

		if (dwarf_frame_register(frame, i, space, &ops, &count) != 0)
			return RULE_EXPRESSION;
		if (!count && ops && i == return_register)
			return RULE_ROOT;
		/*
		 * libdw calls some preserved registers undefined, so `preserved` decides for those.
		 */
		if (!count)
			continue;
		struct register_move *move = &rule->moves[rule->nr_moves++];

		move->target = i;
		plain &= convert_register(arch, ops, count, move);
	}
	return plain ? RULE_PLAIN : RULE_EXPRESSION;
}

/* Appends the move that @column has for the register @target, if any. Returns false if it is
 * complex. */
static bool add_column(const struct arch *arch, Dwarf_Frame *frame, int column, uint8_t target,
		       struct unwind_rule *rule)
{
	struct register_move move = { .target = target };
	Dwarf_Op space[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, column, space, &ops, &count) != 0 ||
	    (count && !convert_register(arch, ops, count, &move)))
		return false;
	if (count)
		rule_add_move(rule, move);
	else if (ops && column == arch->firmware->link_column)
		rule->kind = RULE_ROOT;
	return true;
}

/* libunwind knows only the host, so here a DWARF expression is as good as no rule. */
static enum rule_kind convert_firmware_frame(const struct arch *arch, Dwarf_Frame *frame,
					     uint64_t address, struct unwind_rule *rule)
{
	const struct firmware_core *core = arch->firmware;
	int link = dwarf_frame_info(frame, NULL, NULL, NULL);
	bool plain = (link == core->link_column || link == core->other_link_column) &&
		     convert_cfa(arch, frame, address, &rule->cfa) &&
		     add_column(arch, frame, core->link_column, arch->return_register, rule);

	if (plain && !rule->nr_moves)
		plain = add_column(arch, frame, core->other_link_column, arch->return_register,
				   rule);
	for (uint8_t i = 0; plain && i < arch->return_register; i++)
		plain = i == arch->sp || add_column(arch, frame, i, i, rule);
	rule->return_register = arch->return_register;
	return rule->kind ?: plain ? RULE_PLAIN : RULE_MISSING;
}

struct cfi_range cfi_rule_at(const struct cfi *cfi, const struct arch *arch, uint64_t address,
			     union rule_space *ret)
{
	_cleanup_free_ Dwarf_Frame *frame = NULL;
	struct cfi_range range = {};

	ret->rule = (struct unwind_rule){};
	if (cfi && dwarf_cfi_addrframe(cfi->table, address, &frame) == 0) {
		dwarf_frame_info(frame, &range.start, &range.end, NULL);
		ret->rule.kind = arch->firmware ?
					 convert_firmware_frame(arch, frame, address, &ret->rule) :
					 convert_frame(arch, frame, address, &ret->rule);
	}
	return range;
}

void cfi_rule_in_memory(struct cursor eh_frame, uint64_t section_address, const struct arch *arch,
			uint64_t address, union rule_space *ret)
{
	struct cfi *cfi =
		arch->word_size == 8 ?
			cfi_from_sections(arch->machine, (struct loaded_section){},
					  (struct loaded_section){ eh_frame, section_address }) :
			NULL;

	cfi_rule_at(cfi, arch, address, ret);
	cfi_destroy(cfi);
}
