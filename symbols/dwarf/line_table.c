// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/line_table.h"

#include <dwarf.h>

struct line_program {
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	struct cursor operand_counts, code;
};

struct line_machine {
	uint64_t address;
	uint32_t file, line;
	/* Of this sequence. A row at -1 is dropped as the address wraps, so the start is kept here.
	 */
	size_t first_row;
	uint64_t start;
	bool has_started;
};

static bool read_header(struct cursor c, struct line_program *ret)
{
	uint64_t length = cursor_u32(&c);
	size_t offset_size = length == UINT32_MAX ? 8 : 4;
	struct cursor unit = cursor_slice(&c, offset_size == 8 ? cursor_u64(&c) : length);
	uint16_t version = cursor_u16(&unit);

	if (version >= 5)
		cursor_u16(&unit); /* the sizes of addresses and segments */
	struct cursor header = cursor_slice(&unit, cursor_uint(&unit, offset_size));

	ret->instruction_size = cursor_u8(&header);
	cursor_bytes(&header, version >= 4 ? 2 : 1); /* operations an instruction; is_stmt */
	ret->line_base = (int8_t)cursor_u8(&header);
	ret->line_range = cursor_u8(&header);
	ret->opcode_base = cursor_u8(&header);
	ret->operand_counts = header;
	ret->code = unit;
	return !header.bad && version >= 2 && version <= 5 && ret->line_range && ret->opcode_base;
}

/* Ends the previous row here. Of several rows at one address, the last counts. */
static void end_row(const struct line_machine *m, line_table *rows)
{
	if (rows->len == m->first_row)
		return;
	vec_last(rows)->end = m->address;
	rows->len -= vec_last(rows)->start >= m->address;
}

static void add_row(struct line_machine *m, line_table *rows)
{
	if (!m->has_started)
		m->start = m->address;
	m->has_started = true;
	end_row(m, rows);
	vec_push(rows, { m->address, m->address, m->file, m->line });
}

static void run_extended(struct linked_code code, struct cursor operation, struct line_machine *m,
			 line_table *rows)
{
	uint8_t opcode = cursor_u8(&operation);
	size_t size = cursor_left(&operation);

	if (opcode == DW_LNE_set_address && size >= 1 && size <= 8) {
		m->address = cursor_uint(&operation, size);
	} else if (opcode == DW_LNE_end_sequence) {
		end_row(m, rows);
		if (!is_linked_code(code, m->start))
			rows->len = m->first_row;
		*m = (struct line_machine){ .file = 1, .line = 1, .first_row = rows->len };
	}
}

static void run_standard(struct line_program *p, uint8_t opcode, struct line_machine *m,
			 line_table *rows)
{
	switch (opcode) {
	case DW_LNS_copy:
		add_row(m, rows);
		break;
	case DW_LNS_advance_pc:
		m->address += cursor_varint(&p->code) * p->instruction_size;
		break;
	case DW_LNS_advance_line:
		m->line += (uint32_t)cursor_sleb128(&p->code);
		break;
	case DW_LNS_set_file:
		m->file = cursor_varint(&p->code);
		break;
	case DW_LNS_const_add_pc:
		m->address +=
			(uint64_t)((255 - p->opcode_base) / p->line_range) * p->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		m->address += cursor_u16(&p->code);
		break;
	default: {
		struct cursor count =
			cursor_at(p->operand_counts, p->operand_counts.at + opcode - 1);

		for (uint8_t left = cursor_u8(&count); left; left--)
			cursor_varint(&p->code);
	}
	}
}

bool line_table_decode(struct linked_code code, struct cursor section, uint64_t offset,
		       line_table *ret)
{
	struct line_machine m = { .file = 1, .line = 1 };
	struct line_program p;

	if (!read_header(cursor_at(section, offset), &p))
		return false;
	while (cursor_left(&p.code)) {
		uint8_t opcode = cursor_u8(&p.code);

		if (opcode >= p.opcode_base) {
			unsigned int special = opcode - p.opcode_base;

			m.address += (uint64_t)(special / p.line_range) * p.instruction_size;
			m.line += p.line_base + special % p.line_range;
			add_row(&m, ret);
		} else if (opcode == 0) {
			run_extended(code, cursor_slice(&p.code, cursor_varint(&p.code)), &m, ret);
		} else {
			run_standard(&p, opcode, &m, ret);
		}
	}
	ret->len = m.first_row;
	vec_sort_by_address(ret);
	return !p.code.bad;
}
