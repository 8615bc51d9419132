// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit/rule.h"

#include "symbols/dwarf/cfi.h"
#include "symbols/unwind/instruction.h"

#define MAX_INSTRUCTIONS 16
#define X86_RET 0xc3
#define X86_RET_AND_POP 0xc2

bool jit_rule_from_table(const struct arch *arch, const struct jit_body *body, uint64_t size,
			 uint64_t offset, union rule_space *ret)
{
	if (!body->eh_frame.size || body->machine != arch->machine)
		return false;
	cfi_rule_in_memory(body->eh_frame, align_up(size, 8), arch, offset, ret);
	return ret->rule.kind == RULE_PLAIN && !ret->rule.signal;
}

/* What the instructions so far have done. Offsets are from the stack pointer at the first. */
struct trace {
	int64_t sp;
	int64_t frame; /* where the frame pointer has been pointed, or was restored from */
	bool saved_fp, set_fp, restored_fp;
};

/* Returns false if the stack pointer or the frame pointer can no longer be followed. */
static bool apply_effect(const struct arch *arch, const struct effect *effect, struct trace *t)
{
	bool from_sp = effect->base == arch->sp;

	if (effect->kind == EFFECT_STORE) {
		t->saved_fp |= effect->reg == arch->fp && from_sp;
	} else if (effect->reg == arch->sp) {
		t->sp += effect->offset;
		return from_sp && effect->kind == EFFECT_ADD;
	} else if (effect->reg == arch->fp) {
		t->frame = t->sp + effect->offset;
		*(effect->kind == EFFECT_ADD ? &t->set_fp : &t->restored_fp) = true;
		return from_sp && t->set_fp != t->restored_fp;
	}
	return true;
}

/* HotSpot can set up a frame pointer in two steps. Returns what @code adds to it first. */
static int32_t frame_adjustment(const struct arch *arch, struct cursor code)
{
	struct instruction next;
	const struct effect *effect = next.effects;

	return instruction_decode(arch, code, 0, &next) && next.nr_effects &&
			       effect->kind == EFFECT_ADD && effect->reg == arch->fp &&
			       effect->base == arch->fp ?
		       effect->offset :
		       0;
}

/* The return address is at @slot. If @fp is not NULL, the caller's frame pointer is there. */
static bool make_rule(const struct arch *arch, int64_t slot, const int64_t *fp,
		      struct unwind_rule *ret)
{
	if (slot < 0 || slot > INT16_MAX || (fp && (*fp < 0 || *fp >= slot)))
		return false;
	*ret = (struct unwind_rule){
		.kind = RULE_PLAIN,
		.return_register = arch->pc,
		.cfa = { .base = arch->sp, .offset = (int32_t)slot + arch->word_size },
	};
	rule_add_move(ret, (struct register_move){ arch->pc, arch->sp, true, (int32_t)slot });
	if (fp)
		rule_add_move(ret,
			      (struct register_move){ arch->fp, arch->sp, true, (int32_t)*fp });
	return true;
}

/*
 * A runtime's calling convention can move the stack pointer across a call. So a calling frame that
 * has a frame pointer is always left to that.
 */
bool jit_rule_from_code(const struct arch *arch, struct cursor code, bool is_caller,
			union rule_space *ret)
{
	struct trace t = {};

	for (int i = 0; i < MAX_INSTRUCTIONS && arch->return_register == arch->pc; i++) {
		struct instruction instruction;

		if (!instruction_decode(arch, code, 0, &instruction))
			return false;
		uint8_t opcode = code.data[code.at];

		if (opcode == X86_RET || opcode == X86_RET_AND_POP)
			return make_rule(arch, t.sp, t.restored_fp && !t.saved_fp ? &t.frame : NULL,
					 &ret->rule);
		for (size_t j = 0; j < instruction.nr_effects; j++) {
			if (!apply_effect(arch, &instruction.effects[j], &t))
				return false;
		}
		if ((instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH) ||
		    (is_caller && (t.set_fp || t.restored_fp)))
			return false;
		cursor_bytes(&code, instruction.size);
		if (t.set_fp) {
			t.frame += frame_adjustment(arch, code);
			return make_rule(arch, t.frame + arch->word_size,
					 t.saved_fp ? NULL : &t.frame, &ret->rule);
		}
	}
	return false;
}
