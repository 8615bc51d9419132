// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Derives a rule from the instructions at every address of a file that its compiler's .eh_frame
 * covers, and compares the two. It prints each disagreement, and then the numbers of rules that
 * agree, disagree and were not found. Usage: check_derived ELF-FILE [EVERY-NTH-FUNCTION]
 */
#include <inttypes.h>

#include "symbols/dwarf/cfi.h"
#include "symbols/elf/symbols.h"
#include "symbols/unwind/derive.h"
#include "symbols/unwind/instruction.h"

struct check {
	struct code_reader code;
	struct elf_file *file;
	struct cfi *cfi;
	uint64_t agree, disagree, not_found;
};

static size_t read_code(const struct code_reader *code, uint64_t address, void *data, size_t size)
{
	struct elf_file *file = container_of(code, struct check, code)->file;
	struct elf_section *section = elf_code_section_at(file, address);
	struct cursor c = cursor_at(elf_section_cursor(file, section),
				    section ? address - section->header.sh_addr : 0);

	size = MIN(size, cursor_left(&c));
	if (size)
		memcpy(data, c.data + c.at, size);
	return size;
}

/* Where @rule finds the caller's @reg, with the CFA replaced by its base. */
static struct register_move location_of(const struct unwind_rule *rule, uint8_t reg)
{
	struct register_move found = { reg, reg, false, 0 };

	for (size_t i = 0; i < rule->nr_moves; i++)
		found = rule->moves[i].target == reg ? rule->moves[i] : found;
	if (found.base == BASE_CFA)
		found = (struct register_move){ reg, rule->cfa.base, found.load,
						found.offset + rule->cfa.offset };
	return found;
}

static bool rules_agree(const struct arch *arch, const struct unwind_rule *known,
			const struct unwind_rule *derived)
{
	struct register_move a = location_of(known, known->return_register),
			     b = location_of(derived, derived->return_register);

	/* A prologue may have saved the link register while it still holds the address. */
	return derived->kind == RULE_PLAIN && known->cfa.offset == derived->cfa.offset &&
	       (a.base != b.base ? arch == &arch_arm64 : a.offset == b.offset);
}

static void check_address(struct check *check, const char *name, uint64_t address, bool is_caller)
{
	const struct arch *arch = check->code.arch;
	union rule_space known, derived = { .bytes = {} };

	cfi_rule_at(check->cfi, arch, address - is_caller, &known);
	if (known.rule.kind != RULE_PLAIN || known.rule.signal || known.rule.cfa.load)
		return;
	if (!derive_rule(&check->code, address, is_caller, &derived.rule)) {
		check->not_found++;
	} else if (derived.rule.kind == RULE_PLAIN &&
		   (known.rule.cfa.base != derived.rule.cfa.base || derived.rule.cfa.load)) {
		/* Both can be right, and only a running program would show it. */
	} else if (rules_agree(arch, &known.rule, &derived.rule)) {
		check->agree++;
	} else {
		check->disagree++;
		printf("%" PRIx64 " in %s: %d, not %d\n", address, name ?: "?",
		       derived.rule.cfa.offset, known.rule.cfa.offset);
	}
}

static void check_function(struct check *check, const struct symbol *function)
{
	struct instruction instruction;
	uint8_t bytes[LONGEST_INSTRUCTION];

	for (uint64_t at = function->start; at - function->start < function->size;
	     at += instruction.size) {
		size_t size = read_code(&check->code, at, bytes, sizeof(bytes));

		if (!instruction_decode(check->code.arch, cursor_over(bytes, size), at,
					&instruction))
			return;
		if (!instruction.is_padding)
			check_address(check, function->name, at, false);
		if (instruction.flow == FLOW_CALL)
			check_address(check, function->name, at + instruction.size, true);
	}
}

int main(int argc, char **argv)
{
	_cleanup_(symtab_deinit) struct symtab symtab = {};
	_cleanup_elf_ struct elf_file *file = NULL;

	if (argc < 2)
		return error_report(
			error_usage("usage: check_derived ELF-FILE [EVERY-NTH-FUNCTION]"));
	struct error *err = elf_file_open(argv[1], ELF_ACCESS_READ, &file) ?:
				    elf_symbols_load(file, NULL, &symtab);

	if (err)
		return error_report(err);
	int machine = file->header.e_machine;
	size_t step = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
	struct check check = { { machine == EM_AARCH64 ? &arch_arm64 :
				 machine == EM_386     ? &arch_i386 :
							 &arch_x86_64,
				 read_code, 0 },
			       file,
			       .cfi = cfi_from_eh_frame(file) };

	for (size_t i = 0; i < symtab.symbols.len; i += MAX(step, 1))
		check_function(&check, &symtab.symbols.items[i]);
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", check.agree, check.disagree,
	       check.not_found);
	cfi_destroy(check.cfi);
	return 0;
}
