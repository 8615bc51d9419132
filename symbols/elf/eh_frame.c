// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct cie {
	Dwarf_Off key;
	uint8_t encoding; /* of the addresses in its FDEs */
};

static uint64_t read_encoded(struct cursor *c, uint8_t encoding, size_t word_size)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return cursor_uint(c, word_size);
	case DW_EH_PE_uleb128:
		return cursor_varint(c);
	case DW_EH_PE_sleb128:
		return cursor_sleb128(c);
	case DW_EH_PE_udata2:
		return cursor_u16(c);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(c);
	case DW_EH_PE_udata4:
		return cursor_u32(c);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(c);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(c);
	default:
		cursor_fail(c);
		return 0;
	}
}

static uint8_t fde_encoding(const struct elf_file *file, const Dwarf_CIE *cie)
{
	struct cursor data = elf_cursor(file, cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'P')
			read_encoded(&data, cursor_u8(&data), elf_word_size(file));
	}
	return DW_EH_PE_absptr;
}

void eh_frame_add_bounds(struct elf_file *file, struct symtab *symtab)
{
	struct elf_section *section = elf_section_named(file, ".eh_frame");
	Elf_Data *data = elf_section_data(file, section);
	HASH_TABLE(struct cie) cies = {};
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next; data; at = next) {
		next = at;
		if (dwarf_next_cfi(file->header.e_ident, data, true, at, &next, &entry) != 0) {
			/* libdw says where to go on, if only this entry is beyond it. */
			if (next > at && next < data->d_size)
				continue;
			break;
		}
		if (dwarf_cfi_cie_p(&entry)) {
			hash_get(&cies, at)->encoding = fde_encoding(file, &entry.cie);
			continue;
		}
		const struct cie *cie = hash_find(&cies, entry.fde.CIE_pointer);

		if (!cie || (cie->encoding & 0xf0 & ~DW_EH_PE_pcrel))
			continue;
		struct cursor c =
			elf_cursor(file, entry.fde.start, entry.fde.end - entry.fde.start);
		struct symbol bounds = { .start = read_encoded(&c, cie->encoding,
							       elf_word_size(file)) };

		bounds.size = read_encoded(&c, cie->encoding, elf_word_size(file));
		if (cie->encoding & DW_EH_PE_pcrel)
			bounds.start += section->header.sh_addr +
					(entry.fde.start - (uint8_t *)data->d_buf);
		if (!c.bad && bounds.size)
			symtab_add(symtab, bounds);
	}
	hash_deinit(&cies);
}
