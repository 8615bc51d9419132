// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/firmware.h"

#include "symbols/elf/symbols.h"

/* Start-up code in assembly often has no size. It is then taken to end at the next symbol. */
struct cfi_range firmware_entry_function(struct elf_file *file)
{
	uint64_t entry = file->header.e_entry & ~UINT64_C(1);
	const struct elf_section *section = elf_code_section_at(file, entry);
	uint64_t next = section ? section->header.sh_addr + section->header.sh_size : entry;
	struct elf_symbol_table table;
	bool is_named = false;
	GElf_Sym sym;

	elf_symbol_table_init(&table, file, elf_section_of_type(file, SHT_SYMTAB));
	for (size_t i = 0; i < table.count; i++) {
		const char *name = elf_symbol_at(&table, i, &sym);

		if (!name || !*name || *name == '$' || sym.st_shndx == SHN_UNDEF ||
		    sym.st_shndx >= SHN_LORESERVE)
			continue;
		uint64_t address = elf_symbol_address(file, &sym);

		if (address == entry && sym.st_size)
			return (struct cfi_range){ entry, entry + sym.st_size };
		is_named |= address == entry;
		next = address > entry ? MIN(next, address) : next;
	}
	return (struct cfi_range){ entry, is_named ? next : entry };
}

static bool follows_call(const struct code_reader *code, uint64_t address)
{
	const struct firmware_core *core = code->arch->firmware;
	uint8_t bytes[sizeof(uint32_t)];
	struct cursor c =
		cursor_over(bytes, code->read(code, address - sizeof(bytes), bytes, sizeof(bytes)));

	c.big_endian = core->big_endian;
	uint32_t word = cursor_u32(&c);

	array_for_each(call, core->calls) {
		if (call->mask && (word & call->mask) == call->value)
			return true;
	}
	return false;
}

struct cfi_range firmware_stated_rule(const struct firmware_rules *rules, uint64_t address,
				      union rule_space *ret)
{
	const struct arch *arch = rules->code->arch;
	struct cfi_range range = cfi_rule_at(rules->eh_frame, arch, address, ret);

	return range.end ? range :
			   cfi_rule_at(rules->supplier->debug_frame(rules->supplier), arch, address,
				       ret);
}

void firmware_rule_at(const struct firmware_rules *rules, uint64_t address, bool is_caller,
		      union rule_space *ret)
{
	const struct arch *arch = rules->code->arch;
	struct unwind_rule *rule = &ret->rule;

	if (is_caller && !follows_call(rules->code, address + 1)) {
		bool starts_function = firmware_stated_rule(rules, address + 1, ret).start ==
					       address + 1 &&
				       rule_has_no_frame(arch, rule);

		*rule = (struct unwind_rule){ starts_function ? RULE_ROOT : RULE_MISSING,
					      .is_trampoline = true };
	} else if (address >= rules->entry.start && address < rules->entry.end) {
		*rule = (struct unwind_rule){ .kind = RULE_ROOT };
	} else {
		firmware_stated_rule(rules, address, ret);
		if (arch->firmware->is_cortex_m && !is_caller && rule->kind == RULE_PLAIN &&
		    !rule_has_no_frame(arch, rule))
			thumb_correct_rule(rules, address, rule);
	}
}
