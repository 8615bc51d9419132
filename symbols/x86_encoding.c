// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/x86_encoding.h"

/*
 * What follows each opcode:
 *
 *   .  nothing          b  a byte            m  ModRM          t  ModRM and, for TEST, a byte
 *   p  (a prefix)       w  two bytes         B  ModRM, b       T  ModRM and, for TEST, z
 *   r  (a REX prefix)   e  three bytes       Z  ModRM, z       a  an address
 *   x  more opcode      d  four bytes        z  two bytes or four, by the operand's size
 *                                            q  likewise, or eight
 */
static const char one_byte_map[] = "mmmmbz..mmmmbz.xmmmmbz..mmmmbz.."
				   "mmmmbzp.mmmmbzp.mmmmbzp.mmmmbzp."
				   "rrrrrrrrrrrrrrrr................"
				   "..xmppppzZbB....bbbbbbbbbbbbbbbb"
				   "BZ.Bmmmmmmmmmmmm................"
				   "aaaa....bz......bbbbbbbbqqqqqqqq"
				   "BBw.xxBZe.w..b..mmmm....mmmmmmmm"
				   "bbbbbbbbdd.b....p.pp..tT......mm";
static const char two_byte_map[] = "mmmm.........m.Bmmmmmmmmmmmmmmmm"
				   "mmmm....mmmmmmmm........x.x....."
				   "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmmBBBBmmm.mm..mmmm"
				   "ddddddddddddddddmmmmmmmmmmmmmmmm"
				   "...mBmmm...mBmmmmmmmmmmmmmBmmmmm"
				   "mmBmBBBm........mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";

#define MAX_PREFIXES 14
#define OPERAND_SIZE_PREFIX 0x66
#define ADDRESS_SIZE_PREFIX 0x67
#define FS_PREFIX 0x64
#define GS_PREFIX 0x65

/* After 0F, or after a VEX or EVEX prefix that stands for 0F, 0F 38 or 0F 3A. */
static char escaped_form(struct cursor *c, struct x86_encoding *e)
{
	uint8_t escape = e->opcode;

	e->map = 1;
	e->is_vector = escape != 0x0f;
	if (e->is_vector) {
		uint8_t first = cursor_u8(c);

		e->map = escape == 0xc5 ? 1 : MAX(first & 7, 1);
		cursor_bytes(c, escape == 0xc5 ? 0 : escape == 0xc4 ? 1 : 2);
	}
	e->opcode = cursor_u8(c);
	char form = two_byte_map[e->opcode];

	if (e->map == 1 && form != 'x')
		return escape == 0x62 && e->opcode != 0x77 && form == '.' ? 'm' : form;
	if (e->map == 1) {
		e->map = e->opcode == 0x38 ? 2 : 3;
		e->opcode = cursor_u8(c);
	}
	return e->map == 3 ? 'B' : 'm';
}

static int64_t read_signed(struct cursor *c, size_t size)
{
	uint64_t value = 0, sign = size ? BIT(8 * size - 1) : 0;

	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)cursor_u8(c) << 8 * i;
	return (int64_t)((value ^ sign) - sign);
}

static void read_modrm(struct cursor *c, struct x86_encoding *e)
{
	uint8_t modrm = cursor_u8(c);
	unsigned int mode = modrm >> 6, base = modrm & 7;

	e->has_modrm = true;
	e->is_memory = mode != 3;
	e->reg = (modrm >> 3 & 7) | (e->rex & REX_R ? 8 : 0);
	if (e->is_memory && base == 4) {
		uint8_t sib = cursor_u8(c);

		base = sib & 7;
		e->has_index = (sib >> 3 & 7) != 4 || (e->rex & REX_X);
	}
	bool has_no_base = mode == 0 && base == 5;

	e->base = has_no_base ? X86_NO_BASE : base | (e->rex & REX_B ? 8 : 0);
	e->displacement = (int32_t)read_signed(c, mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

static size_t immediate_size(const struct x86_encoding *e, char form, size_t address_size)
{
	switch (form) {
	case 'B':
	case 'b':
		return 1;
	case 'Z':
	case 'z':
		return MIN(e->operand_size, 4);
	case 't':
		return e->reg % 8 < 2 ? 1 : 0;
	case 'T':
		return e->reg % 8 < 2 ? MIN(e->operand_size, 4) : 0;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'q':
		return e->operand_size;
	case 'a':
		return address_size;
	default:
		return 0;
	}
}

static bool is_prefix(uint8_t byte, bool is_64_bit)
{
	return one_byte_map[byte] == 'p' || (is_64_bit && one_byte_map[byte] == 'r');
}

void x86_parse(struct cursor *c, bool is_64_bit, struct x86_encoding *e)
{
	size_t full_address = is_64_bit ? 8 : 4, address_size = full_address;

	*e = (struct x86_encoding){ .opcode = cursor_u8(c), .operand_size = 4 };
	for (int i = 0; i < MAX_PREFIXES && is_prefix(e->opcode, is_64_bit); i++) {
		if (e->opcode == OPERAND_SIZE_PREFIX)
			e->operand_size = 2;
		if (e->opcode == ADDRESS_SIZE_PREFIX)
			address_size = full_address / 2;
		e->has_segment |= e->opcode == FS_PREFIX || e->opcode == GS_PREFIX;
		e->rex = one_byte_map[e->opcode] == 'r' ? e->opcode : 0;
		e->opcode = cursor_u8(c);
	}
	if (e->rex & REX_W)
		e->operand_size = 8;
	char form = one_byte_map[e->opcode] == 'x' ? escaped_form(c, e) : one_byte_map[e->opcode];

	if (strchr("mBZtT", form))
		read_modrm(c, e);
	e->immediate = read_signed(c, immediate_size(e, form, address_size));
}

void x86_skip_instruction(struct cursor *c)
{
	x86_parse(c, true, &(struct x86_encoding){});
}
