// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/guest/code.h"

#include "daemon/introspect/paging.h"
#include "tests/writers/dwarf.h"

#define PAGE GUEST_PAGE_SIZE

const char model_code[MODEL_CODE_SIZE] =
	"\x55\x48\x89\xe5\x90\x5d\xc3\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc" /* a frame, and nop */
	"\x55\x48\x89\xe5\xe8\xe7\xff\xff\xff\x5d\xc3\xcc\xcc\xcc\xcc\xcc" /* a frame, and call */
	"\xe8\xeb\xff\xff\xff\xf4\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc" /* call, and hlt */
	"\x90\xc3\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc";
const char *const model_functions[] = { "leaf", "caller", "root", "bare" };

size_t model_put_orc(buffer *out, uint64_t at, uint64_t start)
{
	enum {
		PREVIOUS_SP = 1,
		BP = 4,
		SP = 5,
		CALL = 2,
		REGISTERS = 3
	};
	static const struct {
		int16_t sp_offset, bp_offset;
		uint8_t bases, type;
	} entries[] = {
		{ 16, -16, SP | PREVIOUS_SP << 4, CALL },
		{ 16, -16, BP | PREVIOUS_SP << 4, CALL },
		{ 0, 0, SP, REGISTERS },
		{ 8, 0, SP, CALL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		buffer_append(out, &(uint32_t){ start + 0x10 * i - (at + 4 * i) }, 4);
	buffer_append(out, entries, sizeof(entries));
	return ARRAY_SIZE(entries);
}

void model_program(const char *name, struct elf_writer *ret)
{
	char id[20] = "", names[ARRAY_SIZE(model_functions)][32];

	snprintf(id, sizeof(id), "%s", name);
	*ret = (struct elf_writer){};
	elf_add_note(ret, "GNU", NT_GNU_BUILD_ID, cursor_over(id, sizeof(id)));
	elf_add_code(ret, ".text", PAGE, MODEL_CODE_SIZE,
		     .contents = cursor_over(model_code, sizeof(model_code)));
	dwarf_add_eh_frame(
		ret, PAGE + 0x100,
		{ PAGE, 0x20, CFA({ DW_CFA_def_cfa, 6, 16 }, { DW_CFA_offset, 6, -16 }) },
		{ PAGE + 0x20, 0x10, CFA({ DW_CFA_undefined, 16 }) }, { PAGE + 0x30, 0x10 });
	for (size_t i = 0; i < ARRAY_SIZE(model_functions); i++) {
		snprintf(names[i], sizeof(*names), "%s_%s", name, model_functions[i]);
		elf_add_function(ret, names[i], PAGE + 0x10 * i, 0x10);
	}
	elf_add_function(ret, names[0], PAGE, 0x10, .binding = STB_GLOBAL, .dynamic = true);
	/* So that the file's third page has only symbols. */
	for (size_t i = 0; i < 2 * PAGE / sizeof(Elf64_Sym); i++)
		elf_add_symbol(ret, "");
	buffer *file = elf_writer_finish(ret);
	Elf64_Ehdr *header = (void *)file->items;

	/* A linker puts the program headers in the first page. */
	memcpy(file->items + PAGE / 2, file->items + header->e_phoff,
	       header->e_phnum * sizeof(Elf64_Phdr));
	header->e_phoff = PAGE / 2;
}
