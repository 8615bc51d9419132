// SPDX-License-Identifier: GPL-2.0-or-later
/* The effects of arm64 instructions. */
#include "symbols/unwind/instruction.h"

/* As an operand, register 31 is either the stack pointer or zero. */
#define SP_OR_ZERO 31
#define NOP 0xd503201f
#define SVC_0 0xd4000001
/* A PLT entry ends with this. */
#define BR_X17 0xd61f0220

static uint32_t field(uint32_t word, unsigned int lowest, unsigned int width)
{
	return word >> lowest & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned int lowest, unsigned int width)
{
	return (int32_t)field(word, lowest, width) -
	       (int32_t)(field(word, lowest + width - 1, 1) << width);
}

static uint8_t unless_zero(uint8_t reg)
{
	return reg == SP_OR_ZERO ? NO_REGISTER : reg;
}

static void clobber_unless_zero(struct instruction *ret, uint8_t reg)
{
	if (reg != SP_OR_ZERO)
		add_clobber(ret, reg);
}

static void go_to(struct instruction *ret, enum flow flow, uint64_t address, int32_t instructions)
{
	ret->flow = flow;
	ret->target = address + 4 * (int64_t)instructions;
}

static void decode_branch(uint32_t word, uint64_t address, struct instruction *ret)
{
	if ((word & 0x7c000000) == 0x14000000) /* b and bl */
		go_to(ret, word >> 31 ? FLOW_CALL : FLOW_JUMP, address, signed_field(word, 0, 26));
	else if ((word & 0xff000000) == 0x54000000 ||
		 (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
		go_to(ret, FLOW_BRANCH, address, signed_field(word, 5, 19));
	else if ((word & 0x7e000000) == 0x36000000) /* tbz */
		go_to(ret, FLOW_BRANCH, address, signed_field(word, 5, 14));
	else if ((word & 0xfeff0000) == 0xd63f0000) /* blr, with or without authentication */
		ret->flow = FLOW_CALL;
	else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff ||
		 word == BR_X17) /* ret */
		ret->flow = FLOW_RETURN;
	else if ((word & 0xfe000000) == 0xd6000000 ||
		 (word & 0xffe00000) == 0xd4200000) /* br, brk */
		ret->flow = FLOW_STOP;
}

static void transfer(struct instruction *ret, bool is_load, bool is_whole_word, uint8_t reg,
		     uint8_t base, int32_t offset)
{
	if (is_load && reg != SP_OR_ZERO)
		add_effect(ret, (struct effect){ EFFECT_LOAD, reg,
						 is_whole_word ? base : NO_REGISTER, offset });
	else if (!is_load && is_whole_word)
		add_effect(ret, (struct effect){ EFFECT_STORE, unless_zero(reg), base, offset });
}

static void decode_pair(uint32_t word, struct instruction *ret)
{
	enum {
		POST_INDEX = 1,
		PRE_INDEX = 3
	};
	uint8_t first = field(word, 0, 5), second = field(word, 10, 5), base = field(word, 5, 5);
	uint32_t size = field(word, 30, 2), indexing = field(word, 23, 2);
	bool is_vector = field(word, 26, 1), is_load = field(word, 22, 1);
	int32_t offset = signed_field(word, 15, 7) * (4 << (is_vector ? size : size / 2));
	int32_t at = indexing == POST_INDEX ? 0 : offset;

	if (!is_vector) {
		transfer(ret, is_load, size == 2 && (!is_load || first != base), second, base,
			 at + 8);
		transfer(ret, is_load, size == 2 && (!is_load || second != base), first, base, at);
	}
	if (indexing == POST_INDEX || indexing == PRE_INDEX)
		add_effect(ret, (struct effect){ EFFECT_ADD, base, base, offset });
}

static void decode_single(uint32_t word, struct instruction *ret)
{
	enum {
		POST_INDEX = 1,
		PRE_INDEX = 3
	};
	uint8_t base = field(word, 5, 5);
	uint32_t operation = field(word, 22, 2), indexing = field(word, 10, 2);
	bool is_scaled = field(word, 24, 1), has_constant = is_scaled || !field(word, 21, 1);
	bool is_word = field(word, 30, 2) == 3,
	     writes_back = !is_scaled && has_constant && indexing % 2;
	int32_t offset = is_scaled ? 8 * (int32_t)field(word, 10, 12) : signed_field(word, 12, 9);

	/* A word's other operations are prefetches. */
	if (!field(word, 26, 1) && (!is_word || operation < 2))
		transfer(ret, operation != 0, is_word && has_constant, field(word, 0, 5), base,
			 writes_back && indexing == POST_INDEX ? 0 : offset);
	if (writes_back)
		add_effect(ret, (struct effect){ EFFECT_ADD, base, base, offset });
}

static void decode_data(uint32_t word, struct instruction *ret)
{
	uint8_t reg = field(word, 0, 5);
	/* Some instructions that set no flags can write the stack pointer. */
	bool can_write_sp = (word & 0x3f000000) == 0x11000000 ||
			    (word & 0x3fe00000) == 0x0b200000 ||
			    ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3);

	if ((word & 0xbf800000) == 0x91000000) { /* add and sub of an immediate */
		int32_t amount = (int32_t)field(word, 10, 12) << 12 * field(word, 22, 1);

		add_effect(ret, (struct effect){ EFFECT_ADD, reg, field(word, 5, 5),
						 field(word, 30, 1) ? -amount : amount });
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0 && reg != SP_OR_ZERO) { /* mov */
		add_effect(ret,
			   (struct effect){ EFFECT_ADD, reg, unless_zero(field(word, 16, 5)), 0 });
	} else if (can_write_sp) {
		add_clobber(ret, reg);
	} else if ((word & 0x1fe00000) != 0x1a400000) { /* ccmp has flags in that field */
		clobber_unless_zero(ret, reg);
	}
}

bool arm64_decode(struct cursor code, uint64_t address, struct instruction *ret)
{
	uint32_t word = cursor_u32(&code);

	ret->size = 4;
	ret->is_padding = word == NOP;
	ret->is_system_call = word == SVC_0;
	if (word >> 16 == 0) /* udf */
		ret->flow = FLOW_STOP;
	else if ((word & 0x1c000000) == 0x14000000)
		decode_branch(word, address, ret);
	else if ((word & 0x3a000000) == 0x28000000)
		decode_pair(word, ret);
	else if ((word & 0x3a000000) == 0x38000000)
		decode_single(word, ret);
	else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
		decode_data(word, ret);
	return !code.bad;
}
