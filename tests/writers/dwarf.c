// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/writers/dwarf.h"

#define RELATIVE_ADDRESS (DW_EH_PE_pcrel | DW_EH_PE_sdata4)
#define SOURCE_DIRECTORY "/src"

static void put_sleb128(buffer *b, int64_t value)
{
	for (; value < -64 || value >= 64; value >>= 7)
		vec_push(b, (char)(value | 0x80));
	vec_push(b, (char)(value & 0x7f));
}

/* Appends @contents after their 32-bit length. */
static void put_with_length(const struct elf_writer *elf, buffer *b, const buffer *contents)
{
	elf_put(elf, b, contents->len, 4);
	buffer_append(b, contents->items, contents->len);
}

/* Both alignment factors are 1, so no operand needs scaling. */
static void put_instruction(const struct elf_writer *elf, buffer *b,
			    const struct cfa_instruction *in)
{
	/* An operand is u for ULEB128, s for SLEB128, 4 for 32 bits or e for the expression. */
	static const struct {
		uint8_t opcode, encoded_as;
		const char *operands;
	} encodings[] = {
		{ DW_CFA_advance_loc, DW_CFA_advance_loc4, "4" },
		{ DW_CFA_def_cfa, DW_CFA_def_cfa_sf, "us" },
		{ DW_CFA_def_cfa_offset, DW_CFA_def_cfa_offset_sf, "s" },
		{ DW_CFA_def_cfa_register, DW_CFA_def_cfa_register, "u" },
		{ DW_CFA_def_cfa_expression, DW_CFA_def_cfa_expression, "e" },
		{ DW_CFA_offset, DW_CFA_offset_extended_sf, "us" },
		{ DW_CFA_val_offset, DW_CFA_val_offset_sf, "us" },
		{ DW_CFA_register, DW_CFA_register, "uu" },
		{ DW_CFA_expression, DW_CFA_expression, "ue" },
		{ DW_CFA_val_expression, DW_CFA_val_expression, "ue" },
		{ DW_CFA_restore, DW_CFA_restore_extended, "u" },
		{ DW_CFA_undefined, DW_CFA_undefined, "u" },
		{ DW_CFA_same_value, DW_CFA_same_value, "u" },
		{ DW_CFA_GNU_args_size, DW_CFA_GNU_args_size, "u" },
	};
	/* Any other opcode, valid or not, is written with no operands. */
	uint8_t opcode = in->opcode;
	const char *operands = "";

	array_for_each(encoding, encodings) {
		if (encoding->opcode == in->opcode) {
			opcode = encoding->encoded_as;
			operands = encoding->operands;
		}
	}
	vec_push(b, (char)opcode);
	for (size_t i = 0; operands[i]; i++) {
		int64_t value = i ? in->second : in->first;

		if (operands[i] == 'u') {
			buffer_varint(b, value);
		} else if (operands[i] == 's') {
			put_sleb128(b, value);
		} else if (operands[i] == '4') {
			elf_put(elf, b, value, 4);
		} else {
			buffer_varint(b, in->expression.size);
			buffer_append(b, in->expression.data, in->expression.size);
		}
	}
}

/* .eh_frame or .debug_frame, as far as it has been written. */
struct frame_section {
	const struct elf_writer *elf;
	bool is_eh_frame;
	uint64_t address;
	buffer bytes;
};

static void put_instructions(const struct elf_writer *elf, buffer *b,
			     const struct cfa_instruction *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_instruction(elf, b, &list[i]);
}

static void put_entry(struct frame_section *section, buffer *entry)
{
	while ((4 + entry->len) % elf_writer_word_size(section->elf))
		vec_push(entry, DW_CFA_nop);
	put_with_length(section->elf, &section->bytes, entry);
}

static void put_cie(struct frame_section *section, const struct fde_spec *fde)
{
	const struct elf_writer *elf = section->elf;
	static const struct {
		uint8_t stack_pointer, return_register, pushed;
	} machines[] = {
		[EM_X86_64] = { 7, 16, 8 }, [EM_386] = { 4, 8, 4 },  [EM_AARCH64] = { 31, 30, 0 },
		[EM_ARM] = { 13, 14, 0 },   [EM_PPC] = { 1, 65, 0 },
	};
	const typeof(*machines) *machine = &machines[elf->machine ?: EM_X86_64];
	int64_t return_register = machine->return_register, pushed = machine->pushed;
	_cleanup_vec_ buffer b = {}, augmentation = {};

	elf_put(elf, &b, section->is_eh_frame ? 0 : DW_CIE_ID_32, 4);
	vec_push(&b, 1); /* version */
	if (section->is_eh_frame)
		buffer_puts(&b, fde->has_personality ? "zPLR" : "zR");
	put_string(&b, fde->is_signal_frame ? "S" : "");
	buffer_varint(&b, 1); /* code alignment factor */
	put_sleb128(&b, 1);   /* data alignment factor */
	vec_push(&b, (char)return_register);
	if (fde->has_personality) {
		vec_push(&augmentation, DW_EH_PE_udata4);
		elf_put(elf, &augmentation, fde->start, 4);
		vec_push(&augmentation, (char)DW_EH_PE_omit); /* no language-specific data */
	}
	vec_push(&augmentation, fde->absolute_addresses ? DW_EH_PE_absptr : RELATIVE_ADDRESS);
	if (section->is_eh_frame) {
		buffer_varint(&b, augmentation.len);
		buffer_append(&b, augmentation.items, augmentation.len);
	}
	put_instructions(elf, &b, CFA({ DW_CFA_def_cfa, machine->stack_pointer, pushed }));
	if (pushed)
		put_instructions(elf, &b, CFA({ DW_CFA_offset, return_register, -pushed }));
	put_entry(section, &b);
}

/* Gives the FDE a CIE of its own, and returns the FDE's offset in the section. */
static size_t put_fde(struct frame_section *section, const struct fde_spec *fde)
{
	const struct elf_writer *elf = section->elf;
	size_t cie = section->bytes.len;
	_cleanup_vec_ buffer b = {};

	put_cie(section, fde);
	size_t offset = section->bytes.len;

	elf_put(elf, &b, section->is_eh_frame ? offset + 4 - cie : cie, 4);
	if (section->is_eh_frame && !fde->absolute_addresses) {
		elf_put(elf, &b, fde->start - (section->address + offset + 8), 4);
		elf_put(elf, &b, fde->size, 4);
	} else {
		elf_put_word(elf, &b, fde->start);
		elf_put_word(elf, &b, fde->size);
	}
	if (section->is_eh_frame)
		buffer_varint(&b, 0); /* the size of its augmentation data */
	put_instructions(elf, &b, fde->instructions, fde->nr_instructions);
	put_entry(section, &b);
	return offset;
}

void dwarf_add_eh_frame_list(struct elf_writer *elf, uint64_t address, const struct fde_spec *fdes,
			     size_t count)
{
	struct frame_section frames = { elf, true, address, {} };
	_cleanup_vec_ VEC(struct { uint64_t function, fde; }) index = {};
	_cleanup_vec_ buffer header = {};

	for (size_t i = 0; i < count; i++)
		vec_push(&index, { fdes[i].start, address + put_fde(&frames, &fdes[i]) });
	elf_put(elf, &frames.bytes, 0, 4);
	elf_add_section(elf, ".eh_frame", .flags = SHF_ALLOC, .address = address,
			.contents = buffer_cursor(&frames.bytes));
	uint64_t header_address = align_up(address + frames.bytes.len, 8);

	vec_deinit(&frames.bytes);
	vec_push(&header, 1); /* version */
	vec_push(&header, RELATIVE_ADDRESS);
	vec_push(&header, DW_EH_PE_udata4);
	vec_push(&header, DW_EH_PE_datarel | DW_EH_PE_sdata4);
	elf_put(elf, &header, address - (header_address + 4), 4);
	elf_put(elf, &header, count, 4);
	vec_sort_by_address(&index);
	vec_for_each(entry, &index) {
		elf_put(elf, &header, entry->function - header_address, 4);
		elf_put(elf, &header, entry->fde - header_address, 4);
	}
	elf_add_section(elf, ".eh_frame_hdr", .flags = SHF_ALLOC, .address = header_address,
			.contents = buffer_cursor(&header), .segment_type = PT_GNU_EH_FRAME);
}

void dwarf_add_debug_frame_list(struct elf_writer *elf, const struct fde_spec *fdes, size_t count)
{
	struct frame_section frames = { .elf = elf };

	for (size_t i = 0; i < count; i++)
		put_fde(&frames, &fdes[i]);
	elf_add_section(elf, ".debug_frame", .contents = buffer_cursor(&frames.bytes));
	vec_deinit(&frames.bytes);
}

static void put_line_header(buffer *b, int version, const char *file)
{
	static const uint8_t operand_counts[] = { 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1 };

	vec_push(b, 1); /* minimum_instruction_length */
	if (version >= 4)
		vec_push(b, 1); /* maximum_operations_per_instruction */
	vec_push(b, 1);		/* default_is_stmt */
	vec_push(b, -5);	/* line_base */
	vec_push(b, 14);	/* line_range */
	vec_push(b, sizeof(operand_counts) + 1);
	buffer_append(b, operand_counts, sizeof(operand_counts));
	if (version < 5) {
		vec_push(b, 0); /* no directories */
		put_string(b, file);
		vec_extend_to(b,
			      b->len + 4); /* its directory, time and size; the end of the list */
		return;
	}
	/* Each list has a format, a count and the entries. Rows use file 1, as in older versions.
	 */
	buffer_append(b, (uint8_t[]){ 1, DW_LNCT_path, DW_FORM_string, 1 }, 4);
	put_string(b, SOURCE_DIRECTORY);
	buffer_append(b,
		      (uint8_t[]){ 2, DW_LNCT_path, DW_FORM_string, DW_LNCT_directory_index,
				   DW_FORM_udata, 2 },
		      6);
	for (int i = 0; i < 2; i++) {
		put_string(b, file);
		buffer_varint(b, 0);
	}
}

static void put_line_program(const struct elf_writer *elf, buffer *b, const struct unit_spec *unit)
{
	int32_t line = 1;

	for (const struct line_row *row = unit->rows; row < unit->rows + unit->nr_rows; row++) {
		if (row == unit->rows || row[-1].line == END) {
			buffer_append(b,
				      (uint8_t[]){ 0, 1 + elf_writer_word_size(elf),
						   DW_LNE_set_address },
				      3);
			elf_put_word(elf, b, row->address);
			line = 1;
		} else {
			vec_push(b, DW_LNS_advance_pc);
			buffer_varint(b, row->address - row[-1].address);
		}
		if (row->line == END) {
			buffer_append(b, (uint8_t[]){ 0, 1, DW_LNE_end_sequence }, 3);
			continue;
		}
		vec_push(b, DW_LNS_advance_line);
		put_sleb128(b, row->line - line);
		vec_push(b, DW_LNS_copy);
		line = row->line;
	}
}

static void put_line_table(const struct elf_writer *elf, buffer *section, int version,
			   const struct unit_spec *unit)
{
	_cleanup_vec_ buffer b = {}, header = {};

	elf_put(elf, &b, version, 2);
	if (version >= 5)
		buffer_append(&b, (uint8_t[]){ elf_writer_word_size(elf), 0 }, 2);
	put_line_header(&header, version, unit->file);
	put_with_length(elf, &b, &header);
	put_line_program(elf, &b, unit);
	put_with_length(elf, section, &b);
}

static void put_ranges(const struct elf_writer *elf, buffer *section, const struct unit_spec *unit)
{
	for (const struct line_row *row = unit->rows; row < unit->rows + unit->nr_rows; row++) {
		if (row == unit->rows || row[-1].line == END || row->line == END)
			elf_put_word(elf, section, row->address);
	}
	elf_put_word(elf, section, 0);
	elf_put_word(elf, section, 0);
}

void dwarf_add_lines_list(struct elf_writer *elf, int version, const struct unit_spec *units,
			  size_t count)
{
	/* clang-format off */
	static const uint8_t abbreviations[] = {
		1, DW_TAG_compile_unit, DW_CHILDREN_no,
		DW_AT_name, DW_FORM_string,
		DW_AT_comp_dir, DW_FORM_string,
		DW_AT_low_pc, DW_FORM_addr,
		DW_AT_ranges, DW_FORM_sec_offset,
		DW_AT_stmt_list, DW_FORM_sec_offset,
		0, 0, 0,
	};
	/* clang-format on */
	_cleanup_vec_ buffer info = {}, ranges = {}, lines = {};

	for (const struct unit_spec *unit = units; unit < units + count; unit++) {
		_cleanup_vec_ buffer b = {};

		elf_put(elf, &b, 4, 2); /* version */
		elf_put(elf, &b, 0, 4); /* the offset of the abbreviations */
		elf_put(elf, &b, elf_writer_word_size(elf), 1);
		buffer_varint(&b, 1);
		put_string(&b, unit->file);
		put_string(&b, SOURCE_DIRECTORY);
		elf_put_word(elf, &b, 0);
		elf_put(elf, &b, ranges.len, 4);
		elf_put(elf, &b, lines.len, 4);
		put_with_length(elf, &info, &b);
		put_ranges(elf, &ranges, unit);
		put_line_table(elf, &lines, version, unit);
	}
	elf_add_section(elf, ".debug_abbrev",
			.contents = cursor_over(abbreviations, sizeof(abbreviations)));
	elf_add_section(elf, ".debug_info", .contents = buffer_cursor(&info));
	elf_add_section(elf, ".debug_ranges", .contents = buffer_cursor(&ranges));
	elf_add_section(elf, ".debug_line", .contents = buffer_cursor(&lines));
}
