/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Splits an x86 instruction into its fields, without interpreting them. The recorder needs no more
 * of a disassembler than this, and has to work without one.
 */
#ifndef OVPROF_SYMBOLS_X86_ENCODING_H
#define OVPROF_SYMBOLS_X86_ENCODING_H

#include "base/cursor.h"

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

/* The memory operand is absolute, or relative to the instruction pointer. */
#define X86_NO_BASE 0xff

/* Registers have the numbers of the encoding, in which rsp is 4. */
struct x86_encoding {
	uint8_t rex, operand_size;
	bool has_segment; /* an fs or gs prefix */
	bool is_vector;	  /* a VEX or EVEX prefix, whose register extensions are left out */
	uint8_t map;	  /* 0 for one-byte opcodes, 1 after 0F, 2 after 0F 38, and so on */
	uint8_t opcode;

	bool has_modrm, is_memory, has_index;
	uint8_t reg;  /* a register, or more of the opcode */
	uint8_t base; /* the other register or, for a memory operand, its base */
	int32_t displacement;
	int64_t immediate;
};

/* Steps over one instruction. An invalid opcode counts as an instruction with no operands. */
void x86_parse(struct cursor *code, bool is_64_bit, struct x86_encoding *ret);
/* For 64-bit code. */
void x86_skip_instruction(struct cursor *code);

#endif
