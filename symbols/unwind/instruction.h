/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What one machine instruction does to the stack and to the flow of control, in a form that is the
 * same for all instruction sets. Only whole registers and constant offsets are described. Any other
 * change to a register makes its value unknown.
 */
#ifndef OVPROF_SYMBOLS_UNWIND_INSTRUCTION_H
#define OVPROF_SYMBOLS_UNWIND_INSTRUCTION_H

#include "base/cursor.h"
#include "symbols/arch.h"

#define LONGEST_INSTRUCTION 15
/* As a source: a value that is not tracked. */
#define NO_REGISTER 0xfe

enum flow {
	FLOW_NEXT,
	FLOW_JUMP,
	FLOW_BRANCH, /* to the target, or to the next instruction */
	FLOW_CALL,
	FLOW_RETURN, /* or a tail call through the GOT, which leaves the stack as a return does */
	FLOW_STOP,   /* a trap, or a jump to an unknown address */
};

/* Registers have their DWARF numbers. */
struct effect {
	enum {
		EFFECT_ADD,   /* reg = base + offset */
		EFFECT_LOAD,  /* reg = the word at base + offset */
		EFFECT_STORE, /* the word at base + offset = reg */
	} kind;
	uint8_t reg, base;
	int32_t offset;
};

struct instruction {
	uint8_t size;
	enum flow flow;
	uint64_t target; /* of a jump, a branch or a direct call */
	bool is_padding, is_system_call;
	uint8_t nr_effects;
	struct effect effects[4]; /* in order */
};

static inline void add_effect(struct instruction *instruction, struct effect effect)
{
	instruction->effects[instruction->nr_effects++] = effect;
}

static inline void add_clobber(struct instruction *instruction, uint8_t reg)
{
	add_effect(instruction, (struct effect){ EFFECT_ADD, reg, NO_REGISTER, 0 });
}

/* These fill in a zeroed instruction. They return false if @code is too short. */
bool x86_decode(const struct arch *arch, struct cursor code, uint64_t address,
		struct instruction *ret);
bool arm64_decode(struct cursor code, uint64_t address, struct instruction *ret);

static inline bool instruction_decode(const struct arch *arch, struct cursor code, uint64_t address,
				      struct instruction *ret)
{
	*ret = (struct instruction){};
	return arch == &arch_arm64 ? arm64_decode(code, address, ret) :
				     x86_decode(arch, code, address, ret);
}

#endif
