// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/cfi.h"

#include <dwarf.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "symbols/dwarf/file.h"
#include "symbols/elf/plt.h"

/* The dynamic linker's entry code has no unwind table, and is about this long. */
#define ENTRY_CODE_SIZE 96
#define ARM64_LINK_REGISTER 30
/* Where the registers are in an arm64 signal frame: past siginfo, to uc_mcontext.regs. */
#define ARM64_SIGNAL_REGISTERS (128 + 176 + 8)

struct known_rule {
	uint64_t key;
	const struct cfi_rule *rule;
};

struct debug_frame {
	struct elf_file *file;
	Dwarf *dwarf;
	Dwarf_CFI *cfi;
};

struct cfi_table {
	struct elf_file *file;
	const struct arch *arch;
	Dwarf_CFI *eh_frame;
	struct cfi_supplier *supplier; /* while a rule is being computed */
	HASH_TABLE(struct known_rule) rules;
	struct arena memory;
};

union rule_space {
	struct cfi_rule rule;
	char bytes[sizeof(struct cfi_rule) + MAX_REGISTERS * sizeof(struct cfi_move)];
};

/* libdw reads these whole, whatever their size; and the whole file, if it cannot find them. */
static bool eh_frame_is_readable(struct elf_file *file)
{
	vec_for_each(section, &file->sections) {
		if (starts_with(section->name, ".eh_frame") &&
		    section->header.sh_size > MAX_UNPACKED)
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

struct cfi_table *cfi_table_create(struct elf_file *file, const struct arch *arch)
{
	struct cfi_table *table = new0(struct cfi_table);

	*table = (struct cfi_table){ .file = file, .arch = arch };
	if (eh_frame_is_readable(file)) {
		table->eh_frame = dwarf_getcfi_elf(file->elf);
		elf_section_data(file, elf_section_named(file, ".eh_frame_hdr"));
	}
	elf_file_detach(file);
	return table;
}

void cfi_table_destroy(struct cfi_table *table)
{
	if (!table)
		return;
	if (table->eh_frame)
		dwarf_cfi_end(table->eh_frame);

	elf_file_close(table->file);

	hash_deinit(&table->rules);
	arena_deinit(&table->memory);
	free(table);
}

struct elf_file *cfi_table_file(const struct cfi_table *table)
{
	return table->file;
}

struct debug_frame *debug_frame_load(struct elf_file *file, const struct finder *finder)
{
	struct debug_frame *frame = new0(struct debug_frame);

	frame->file = file;
	if (!elf_section_named(file, ".debug_frame") && !elf_section_named(file, ".zdebug_frame")) {
		struct wanted_image wanted = { file->path, file->build_id.hex, .binary = file };

		frame->file = finder_find(finder, &wanted, WANT_FRAMES, NULL);
		elf_file_close(file);
	}
	if (frame->file && !failed(dwarf_file_open(frame->file, DWARF_FOR_FRAMES, &frame->dwarf)))
		frame->cfi = dwarf_getcfi(frame->dwarf);
	if (!frame->cfi) {
		debug_frame_destroy(frame);
		return NULL;
	}
	elf_file_detach(frame->file);
	return frame;
}

void debug_frame_destroy(struct debug_frame *frame)
{
	if (!frame)
		return;
	dwarf_end(frame->dwarf);
	elf_file_close(frame->file);
	free(frame);
}

static Dwarf_CFI *debug_frame_of(const struct cfi_table *table)
{
	const struct debug_frame *frame = table->supplier->debug_frame(table->supplier);

	return frame ? frame->cfi : NULL;
}

static bool set_base(const struct arch *arch, uint64_t base, uint64_t offset, struct cfi_move *move)
{
	move->base = base;
	move->offset = (int32_t)offset;
	return base < arch->nr_registers && (int64_t)offset == move->offset;
}

static bool is_register_plus_offset(const struct arch *arch, const Dwarf_Op *op,
				    struct cfi_move *move)
{
	if (op->atom == DW_OP_bregx)
		return set_base(arch, op->number, op->number2, move);
	return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 &&
	       set_base(arch, op->atom - DW_OP_breg0, op->number, move);
}

/* An x86 PLT says: sp + offset + (((pc & 15) >= N) << M). At a known address that is a constant. */
static bool fold_plt_expression(const struct arch *arch, const Dwarf_Op *ops, size_t count,
				uint64_t address, struct cfi_move *cfa)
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
			struct cfi_move *cfa)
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
			     struct cfi_move *move)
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

	move->base = CFI_BASE_CFA;
	return fits;
}

static enum cfi_kind convert_frame(const struct arch *arch, Dwarf_Frame *frame, uint64_t address,
				   struct cfi_rule *rule)
{
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->signal);
	bool plain = convert_cfa(arch, frame, address, &rule->cfa);

	if (return_register < 0 || return_register >= arch->nr_registers)
		return CFI_EXPRESSION;
	rule->return_register = return_register;
	for (int i = 0; i < arch->nr_registers; i++) {
		Dwarf_Op space[3], *ops;
		size_t count;

		if (dwarf_frame_register(frame, i, space, &ops, &count) != 0)
			return CFI_EXPRESSION;
		if (!count && ops && i == return_register)
			return CFI_ROOT;
		/*
		 * libdw calls some preserved registers undefined, so `preserved` decides for those.
		 */
		if (!count)
			continue;
		struct cfi_move *move = &rule->moves[rule->nr_moves++];

		move->target = i;
		plain &= convert_register(arch, ops, count, move);
	}
	return plain ? CFI_PLAIN : CFI_EXPRESSION;
}

static bool code_is(const struct cfi_table *table, uint64_t address, const char *code, size_t len)
{
	char found[8];
	uint64_t offset;

	return elf_address_to_offset(&table->file->segments, address, &offset) &&
	       table->supplier->read(table->supplier, offset, found, len) &&
	       memcmp(found, code, len) == 0;
}

/* The vDSO's `mov x8, __NR_rt_sigreturn; svc 0`, where a handler returns to, has no table. */
static bool is_arm64_signal_return(const struct cfi_table *table, uint64_t address)
{
	static const char code[] = "\x68\x11\x80\xd2\x01\x00\x00\xd4";

	return table->arch == &arch_arm64 && (code_is(table, align_up(address, 4), code, 8) ||
					      code_is(table, address - 4, code, 8));
}

/* lld and mold write no table for the PLT, nor does anyone on arm64. */
static bool is_plt_jump(const struct cfi_table *table, uint64_t address)
{
	const struct elf_section *section = elf_code_section_at(table->file, address);

	if (!section || !is_plt_section(section))
		return false;
	uint64_t within = address - section->header.sh_addr;

	/* The resolver's stub comes first, and pushes. So does the second half of an x86 entry. */
	if (table->arch == &arch_arm64)
		return within >= 32 || !streq(section->name, ".plt");
	if (within < 16 && streq(section->name, ".plt"))
		return false;
	return within % 16 <= 6 || code_is(table, address, "\xff\x25", 2);
}

static bool is_loader_entry(const struct cfi_table *table, uint64_t address)
{
	const GElf_Ehdr *header = &table->file->header;
	_cleanup_free_ Dwarf_Frame *frame = NULL;

	return header->e_type == ET_DYN && header->e_entry &&
	       address - header->e_entry < ENTRY_CODE_SIZE &&
	       !elf_section_named(table->file, ".interp") &&
	       dwarf_cfi_addrframe(table->eh_frame, header->e_entry, &frame) != 0;
}

/* Rules for the few kinds of code that are known to come without any. */
static enum cfi_kind make_up_rule(const struct cfi_table *table, uint64_t address,
				  struct cfi_rule *rule)
{
	const struct arch *arch = table->arch;

	rule->cfa = (struct cfi_move){ .base = arch->sp };
	rule->return_register = arch->pc;
	if (is_arm64_signal_return(table, address)) {
		rule->signal = true;
		for (uint8_t i = 0; i < arch->nr_registers; i++)
			rule->moves[rule->nr_moves++] =
				(struct cfi_move){ i, arch->sp, true,
						   ARM64_SIGNAL_REGISTERS + 8 * i };
		return CFI_PLAIN;
	}
	if (is_plt_jump(table, address)) {
		if (arch == &arch_arm64) {
			rule->return_register = ARM64_LINK_REGISTER;
		} else {
			rule->cfa.offset = arch->word_size;
			rule->moves[rule->nr_moves++] =
				(struct cfi_move){ arch->pc, arch->sp, true, 0 };
		}
		return CFI_PLAIN;
	}
	return is_loader_entry(table, address) ? CFI_ROOT : CFI_MISSING;
}

static enum cfi_kind compute_rule(struct cfi_table *table, uint64_t offset, struct cfi_rule *rule)
{
	_cleanup_free_ Dwarf_Frame *frame = NULL;
	uint64_t address;

	if (!elf_offset_to_address(&table->file->segments, offset, &address))
		return CFI_MISSING;
	if (dwarf_cfi_addrframe(table->eh_frame, address, &frame) == 0 ||
	    dwarf_cfi_addrframe(debug_frame_of(table), address, &frame) == 0)
		return convert_frame(table->arch, frame, address, rule);
	/*
	 * A caller is looked up one byte early, which not every signal trampoline's table allows
	 * for.
	 */
	bool signal = false;

	if (dwarf_cfi_addrframe(table->eh_frame, address + 1, &frame) == 0)
		dwarf_frame_info(frame, NULL, NULL, &signal);
	return signal ? convert_frame(table->arch, frame, address + 1, rule) :
			make_up_rule(table, address, rule);
}

static __attribute__((noinline)) const struct cfi_rule *add_rule(struct cfi_table *table,
								 uint64_t offset,
								 struct cfi_supplier *supplier)
{
	union rule_space space = { .bytes = {} };

	table->supplier = supplier;
	space.rule.kind = compute_rule(table, offset, &space.rule);
	if (supplier->incomplete)
		return NULL;
	return hash_get(&table->rules, offset)->rule =
		       arena_copy(&table->memory, &space,
				  sizeof(space.rule) +
					  space.rule.nr_moves * sizeof(struct cfi_move));
}

const struct cfi_rule *cfi_table_rule(struct cfi_table *table, uint64_t offset,
				      struct cfi_supplier *supplier)
{
	const struct known_rule *known = hash_find(&table->rules, offset);

	return known ? known->rule : add_rule(table, offset, supplier);
}
