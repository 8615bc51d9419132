// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Clang's unwind tables for Thumb, and GCC's for ARMv6-M, describe no epilogue: once a function has
 * begun to pop its frame, its table leads to a false caller. So this follows the code from an
 * interrupted address. If it comes to a return before any call, what it popped on the way is the
 * frame.
 */
#include "symbols/unwind/firmware.h"

#define SP 13
#define LR 14
#define PC 15
#define LONGEST_PATH 256
#define LONGEST_IT_BLOCK 4

/* One way through the code. Each register's value is in terms of the registers at its start. */
struct path {
	const struct firmware_rules *rules;
	uint64_t address;
	struct register_move values[PC + 1];
	uint32_t popped; /* a mask */
};

enum outcome {
	GOES_ON,
	RETURNS, /* to the value of pc */
	IN_BODY, /* no epilogue has begun, so the table is right */
	AMBIGUOUS,
};

/* A 32-bit instruction has its first halfword on top. Returns false if there is no code. */
static bool fetch(struct path *path, uint32_t *ret)
{
	const struct code_reader *code = path->rules->code;
	uint8_t bytes[4];
	struct cursor c = cursor_over(bytes, code->read(code, path->address, bytes, sizeof(bytes)));

	*ret = cursor_u16(&c);
	if (*ret >= 0xe800)
		*ret = *ret << 16 | cursor_u16(&c);
	path->address += c.at;
	return !c.bad;
}

static enum outcome release(struct path *path, uint32_t size)
{
	if (size > MIB)
		return AMBIGUOUS;
	path->values[SP].offset += (int32_t)size;
	return GOES_ON;
}

static void load(struct path *path, unsigned int number, int32_t offset)
{
	path->values[number] = (struct register_move){ .base = SP,
						       .load = true,
						       .offset = path->values[SP].offset + offset };
}

static enum outcome pop(struct path *path, uint32_t registers)
{
	if (registers & BIT(SP))
		return AMBIGUOUS;
	for (unsigned int i = 0; i <= PC; i++) {
		if (registers & BIT(i)) {
			load(path, i, 0);
			release(path, 4);
		}
	}
	path->popped |= registers;
	return registers & BIT(PC) ? RETURNS : GOES_ON;
}

/*
 * For a jump to code that is not known. Once lr has been popped, it is a tail call. Otherwise it is
 * a return only if it goes to a popped register, as on ARMv6-M, where pop cannot load lr.
 */
static enum outcome leave(struct path *path, unsigned int to)
{
	to = path->popped & BIT(LR) ? LR : to;
	path->values[PC] = path->values[to];
	return to == LR || (path->popped & BIT(to)) ? RETURNS : AMBIGUOUS;
}

/* A jump to code that has no frame is a tail call, which returns to lr. */
static enum outcome jump(struct path *path, uint32_t offset, unsigned int bits)
{
	union rule_space there;

	path->address += (int64_t)(offset ^ BIT(bits - 1)) - (int64_t)BIT(bits - 1);
	if (!firmware_stated_rule(path->rules, path->address, &there).end)
		return leave(path, PC);
	return rule_has_no_frame(&arch_cortex_m, &there.rule) ? leave(path, LR) : GOES_ON;
}

static enum outcome run_narrow(struct path *path, uint32_t op)
{
	unsigned int from = op >> 3 & 15, to = (op >> 4 & 8) | (op & 7);

	if ((op & 0xff80) == 0xb000) /* add sp, #n */
		return release(path, 4 * (op & 0x7f));
	if ((op & 0xfe00) == 0xbc00)
		return pop(path, (op & 0xff) | (op & 0x100) << 7);
	if ((op & 0xf800) == 0xe000) { /* b */
		path->address += 2;
		return jump(path, 2 * (op & 0x7ff), 12);
	}
	if ((op & 0xff87) == 0x4700) /* bx */
		return leave(path, from);
	/* push, sub sp, blx, bkpt, udf and svc; add or mov to sp or pc */
	if ((op & 0xfe00) == 0xb400 || (op & 0xff80) == 0xb080 || (op & 0xff80) == 0x4780 ||
	    (op & 0xff00) == 0xbe00 || (op & 0xfe00) == 0xde00 || (op & 0xfd85) == 0x4485)
		return IN_BODY;
	/* ARMv6-M restores lr and r8 to r11 by way of the low registers. */
	if ((op & 0xf800) == 0x9800) /* ldr from the stack */
		load(path, op >> 8 & 7, 4 * (int32_t)(op & 0xff));
	else if ((op & 0xff00) == 0x4600) /* mov */
		path->values[to] = path->values[from];
	return GOES_ON;
}

static enum outcome run_wide(struct path *path, uint32_t op)
{
	uint32_t immediate = (op >> 15 & 0x800) | (op >> 4 & 0x700) | (op & 0xff);

	if ((op & 0xffff0000) == 0xe8bd0000)
		return pop(path, op & 0xffff);
	if ((op & 0xffff0f00) == 0xf85d0b00 && (op & 0xff) >= 4) { /* ldr r, [sp], #n */
		enum outcome outcome = pop(path, BIT(op >> 12 & 15));

		release(path, (op & 0xff) - 4);
		return outcome;
	}
	if ((op & 0xffbf0e00) == 0xecbd0a00) /* vpop */
		return release(path, 4 * (op & 0xff));
	if ((op & 0xfbff8f00) == 0xf20d0d00) /* addw sp, #n */
		return release(path, immediate);
	if ((op & 0xfbff8f00) == 0xf10d0d00) /* add.w sp, #n */
		return release(path, immediate < 0x100 ? immediate :
				     immediate < 0x400 ? UINT32_MAX :
							 (0x80 | (op & 0x7f))
								 << (32 - (immediate >> 7)));
	if ((op & 0xf800d000) == 0xf0009000) { /* b.w */
		uint32_t sign = op >> 26 & 1;

		return jump(path,
			    sign << 24 | (~(op >> 13 ^ sign) & 1) << 23 |
				    (~(op >> 11 ^ sign) & 1) << 22 | (op >> 4 & 0x3ff000) |
				    (op & 0x7ff) << 1,
			    25);
	}
	/* bl, udf.w and msr; tbb and tbh; ldr pc or sp; any other change of sp */
	if ((op & 0xf800d000) == 0xf000d000 || (op & 0xfff0f000) == 0xf7f0a000 ||
	    (op & 0xffe0d000) == 0xf3808000 || (op & 0xfff0ffe0) == 0xe8d0f000 ||
	    (op & 0xff70d000) == 0xf850d000 || (op & 0xfa2f0000) == 0xe82d0000 ||
	    (op & 0xfe8f0900) == 0xf80d0900 || (op & 0xf8008f00) == 0xf0000d00 ||
	    (op & 0xfe000f00) == 0xea000d00)
		return IN_BODY;
	return GOES_ON;
}

/* A conditional branch is not taken, and any other conditional instruction is run. */
static enum outcome run(struct path *path)
{
	uint32_t op;

	if (!fetch(path, &op))
		return AMBIGUOUS;
	return op > UINT16_MAX ? run_wide(path, op) : run_narrow(path, op);
}

/* Within an IT block, only the flags say whether an earlier instruction has popped anything. */
static bool follows_conditional_pop(const struct firmware_rules *rules, uint64_t address)
{
	for (uint64_t back = 4; back < 4 * (uint64_t)LONGEST_IT_BLOCK; back += 2) {
		struct path path = { rules, .address = address - back };
		uint32_t op;

		if (!fetch(&path, &op) || op >> 8 != 0xbf || !(op & 15))
			continue;
		int left = LONGEST_IT_BLOCK - __builtin_ctz(op);

		while (left && path.address < address && run(&path) == GOES_ON)
			left--;
		if (left && path.address == address && path.values[SP].offset)
			return true;
	}
	return false;
}

void thumb_correct_rule(const struct firmware_rules *rules, uint64_t address,
			struct unwind_rule *rule)
{
	struct path path = { rules, .address = address };
	enum outcome outcome = follows_conditional_pop(rules, address) ? AMBIGUOUS : GOES_ON;

	for (uint8_t i = 0; i <= PC; i++)
		path.values[i].base = i;
	for (int i = 0; i < LONGEST_PATH && outcome == GOES_ON; i++)
		outcome = run(&path);
	if (outcome == AMBIGUOUS)
		*rule = (struct unwind_rule){ .kind = RULE_MISSING };
	if (outcome != RETURNS)
		return;
	*rule = (struct unwind_rule){ RULE_PLAIN, .return_register = LR, .cfa = path.values[SP] };
	path.values[LR] = path.values[PC];
	for (uint8_t i = 0; i <= LR; i++) {
		path.values[i].target = i;
		if (i == LR || (arch_cortex_m.preserved & BIT(i)))
			rule_add_move(rule, path.values[i]);
	}
}
