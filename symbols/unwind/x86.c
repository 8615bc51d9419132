// SPDX-License-Identifier: GPL-2.0-or-later
/* The effects of x86 instructions, in 64-bit and 32-bit code. */
#include "symbols/unwind/instruction.h"
#include "symbols/x86_encoding.h"

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP
};

/* What the `reg` field selects in the opcodes 81, 83 and FF. */
enum {
	GROUP_ADD = 0,
	GROUP_SUB = 5,
	GROUP_CMP = 7
};
enum {
	GROUP_CALL = 2,
	GROUP_JUMP = 4,
	GROUP_PUSH = 6
};

struct decoding {
	const struct arch *arch;
	struct x86_encoding e;
	struct instruction *ret;
	uint64_t next;
};

static uint8_t dwarf_number(const struct decoding *d, uint8_t reg)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return d->arch->word_size == 8 && reg < ARRAY_SIZE(numbers) ? numbers[reg] : reg;
}

static void effect(struct decoding *d, int kind, uint8_t reg, uint8_t base, int64_t offset)
{
	add_effect(d->ret, (struct effect){ kind, dwarf_number(d, reg), dwarf_number(d, base),
					    (int32_t)offset });
}

static void clobber(struct decoding *d, uint8_t reg)
{
	effect(d, EFFECT_ADD, reg, NO_REGISTER, 0);
}

/* Without a REX prefix, the byte registers 4 to 7 are ah, ch, dh and bh. */
static void clobber_sized(struct decoding *d, uint8_t reg, bool is_byte)
{
	clobber(d, is_byte && !d->e.rex ? reg % 4 : reg);
}

static void clobber_operand(struct decoding *d, bool is_byte)
{
	if (!d->e.is_memory)
		clobber_sized(d, d->e.base, is_byte);
}

static void push(struct decoding *d, uint8_t reg)
{
	effect(d, EFFECT_STORE, reg, RSP, -d->arch->word_size);
	effect(d, EFFECT_ADD, RSP, RSP, -d->arch->word_size);
}

static void pop(struct decoding *d, uint8_t reg)
{
	if (reg != NO_REGISTER)
		effect(d, EFFECT_LOAD, reg, RSP, 0);
	if (reg != RSP)
		effect(d, EFFECT_ADD, RSP, RSP, d->arch->word_size);
}

static void go_to(struct decoding *d, enum flow flow)
{
	d->ret->flow = flow;
	d->ret->target = d->next + d->e.immediate;
}

static bool is_whole_word(const struct decoding *d)
{
	return d->e.operand_size == d->arch->word_size;
}

/* The base of a memory operand that is just a register plus a constant, or else NO_REGISTER. */
static uint8_t plain_base(const struct decoding *d)
{
	const struct x86_encoding *e = &d->e;

	return e->has_index || e->has_segment || e->base == X86_NO_BASE || !is_whole_word(d) ?
		       NO_REGISTER :
		       e->base;
}

static void decode_move(struct decoding *d)
{
	const struct x86_encoding *e = &d->e;
	uint8_t whole_reg = is_whole_word(d) ? e->reg : NO_REGISTER;

	if (e->opcode == 0x89 && e->is_memory)
		effect(d, EFFECT_STORE, whole_reg, plain_base(d), e->displacement);
	else if (e->opcode == 0x89)
		effect(d, EFFECT_ADD, e->base, whole_reg, 0);
	else
		effect(d, e->opcode == 0x8b && e->is_memory ? EFFECT_LOAD : EFFECT_ADD, e->reg,
		       plain_base(d), e->displacement);
}

static void decode_arithmetic_with_immediate(struct decoding *d)
{
	const struct x86_encoding *e = &d->e;
	uint8_t operation = e->reg % 8;

	if (operation == GROUP_CMP || e->is_memory)
		return;
	if (e->opcode != 0x80 && is_whole_word(d) &&
	    (operation == GROUP_ADD || operation == GROUP_SUB))
		effect(d, EFFECT_ADD, e->base, e->base,
		       operation == GROUP_ADD ? e->immediate : -e->immediate);
	else
		clobber_operand(d, e->opcode == 0x80);
}

/* The opcodes below 40 are eight operations, from add to cmp, each in six forms. */
static void decode_arithmetic(struct decoding *d)
{
	const struct x86_encoding *e = &d->e;
	uint8_t form = e->opcode % 8;

	if (e->opcode / 8 == GROUP_CMP)
		return;
	if (form < 2)
		clobber_operand(d, form == 0);
	else if (form < 4)
		clobber_sized(d, e->reg, form == 2);
	else if (form < 6)
		clobber(d, RAX);
	else
		d->ret->flow = FLOW_STOP;
}

static void decode_indirect(struct decoding *d)
{
	const struct x86_encoding *e = &d->e;
	uint8_t operation = e->reg % 8;

	if (operation < GROUP_CALL)
		clobber_operand(d, false);
	else if (operation == GROUP_CALL)
		d->ret->flow = FLOW_CALL;
	else if (operation == GROUP_PUSH)
		push(d, e->is_memory ? NO_REGISTER : e->base);
	else if (operation == GROUP_JUMP && e->base == X86_NO_BASE && !e->has_index)
		d->ret->flow = FLOW_RETURN;
	else
		d->ret->flow = FLOW_STOP;
}

static void decode_one_byte(struct decoding *d)
{
	const struct x86_encoding *e = &d->e;
	uint8_t in_opcode = e->opcode % 8 | (e->rex & REX_B ? 8 : 0);

	switch (e->opcode) {
	case 0x00 ... 0x3f:
		decode_arithmetic(d);
		break;
	case 0x40 ... 0x4f: /* inc and dec, in 32-bit code */
	case 0xb8 ... 0xbf: /* mov of an immediate */
		clobber(d, in_opcode);
		break;
	case 0x50 ... 0x57:
		push(d, in_opcode);
		break;
	case 0x58 ... 0x5f:
		pop(d, in_opcode);
		break;
	case 0x63: /* movslq */
	case 0x69: /* imul */
	case 0x6b:
		clobber(d, e->reg);
		break;
	case 0x68: /* push of an immediate */
	case 0x6a:
	case 0x9c: /* pushf */
		push(d, NO_REGISTER);
		break;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3: /* loop and jrcxz */
		go_to(d, FLOW_BRANCH);
		break;
	case 0x80 ... 0x83:
		decode_arithmetic_with_immediate(d);
		break;
	case 0x86 ... 0x87: /* xchg */
		clobber_operand(d, e->opcode == 0x86);
		clobber_sized(d, e->reg, e->opcode == 0x86);
		break;
	case 0x89:
	case 0x8b:
	case 0x8d: /* lea */
		decode_move(d);
		break;
	case 0x8a:
		clobber_sized(d, e->reg, true);
		break;
	case 0x8f:
	case 0x9d: /* popf */
		pop(d, e->has_modrm && !e->is_memory ? e->base : NO_REGISTER);
		break;
	case 0x90 ... 0x97: /* xchg with rax, of which the first is nop */
		d->ret->is_padding = in_opcode == RAX;
		if (in_opcode != RAX) {
			clobber(d, in_opcode);
			clobber(d, RAX);
		}
		break;
	case 0xb0 ... 0xb7:
		clobber_sized(d, in_opcode, true);
		break;
	case 0x88: /* mov */
	case 0xc6 ... 0xc7:
	case 0xc0 ... 0xc1: /* shifts */
	case 0xd0 ... 0xd3:
	case 0xfe: /* inc and dec */
		clobber_operand(d, e->opcode % 2 == 0);
		break;
	case 0xc2 ... 0xc3:
		d->ret->flow = FLOW_RETURN;
		break;
	case 0xc9: /* leave */
		effect(d, EFFECT_ADD, RSP, RBP, 0);
		pop(d, RBP);
		break;
	case 0xcd:
		d->ret->is_system_call = e->immediate == (int8_t)0x80;
		d->ret->flow = d->ret->is_system_call ? FLOW_NEXT : FLOW_STOP;
		break;
	case 0xe8:
		/* 32-bit code calls the next instruction to find its own address. */
		if (e->immediate || d->arch->word_size == 8)
			go_to(d, FLOW_CALL);
		else
			push(d, NO_REGISTER);
		break;
	case 0xe9:
	case 0xeb:
		go_to(d, FLOW_JUMP);
		break;
	case 0xf6 ... 0xf7: /* test, then not and neg, then mul and div */
		if (e->reg % 8 >= 4) {
			clobber(d, RAX);
			clobber(d, RDX);
		} else if (e->reg % 8 >= 2) {
			clobber_operand(d, e->opcode == 0xf6);
		}
		break;
	case 0xff:
		decode_indirect(d);
		break;
	case 0x60 ... 0x61: /* pusha and popa */
	case 0xc8:	    /* enter */
	case 0xca ... 0xcc: /* far returns, and int3 */
	case 0xcf:
	case 0xf4: /* hlt */
		d->ret->flow = FLOW_STOP;
		break;
	default:
		break;
	}
}

/*
 * Vector instructions that write a general register are left out. The ABI has a function restore
 * the registers that unwinding needs, so the restoring instruction overrides them.
 */
static void decode_two_bytes(struct decoding *d)
{
	switch (d->e.opcode) {
	case 0x05:
		d->ret->is_system_call = true;
		break;
	case 0x0b: /* ud2 */
	case 0xb9:
	case 0xff:
		d->ret->flow = FLOW_STOP;
		break;
	case 0x1f:
		d->ret->is_padding = true;
		break;
	case 0x40 ... 0x4f: /* cmov */
	case 0xaf:	    /* imul */
	case 0xb6 ... 0xb8: /* movzx and popcnt */
	case 0xbc ... 0xbf: /* bit scans and movsx */
		clobber(d, d->e.reg);
		break;
	case 0x80 ... 0x8f:
		go_to(d, FLOW_BRANCH);
		break;
	case 0x90 ... 0x9f: /* setcc */
		clobber_operand(d, true);
		break;
	default:
		break;
	}
}

bool x86_decode(const struct arch *arch, struct cursor code, uint64_t address,
		struct instruction *ret)
{
	struct decoding d = { .arch = arch, .ret = ret };
	size_t start = code.at;

	x86_parse(&code, arch->word_size == 8, &d.e);
	if (code.bad)
		return false;
	ret->size = code.at - start;
	d.next = address + ret->size;
	if (d.e.map == 0)
		decode_one_byte(&d);
	else if (d.e.map == 1 && !d.e.is_vector)
		decode_two_bytes(&d);
	return true;
}
