// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stacks/unwind_firmware.h"

#include "daemon/images/unwind_info.h"

/* A Cortex-M handler's return address is an EXC_RETURN value, which says what the core stacked. */
#define EXC_RETURN_PREFIX 0xffffff80
#define EXC_RETURN_SECURE_HANDLER BIT(0)
#define EXC_RETURN_PROCESS_STACK BIT(2)
#define EXC_RETURN_NO_FPU BIT(4)
#define EXC_RETURN_USUAL_STACKING BIT(5)
#define EXC_RETURN_SECURE_STACK BIT(6)
#define EXCEPTION_FPU_WORDS 18
#define XPSR_REALIGNED BIT(9)
#define XPSR_THUMB BIT(24)

/* The functions that take a step return false, and set `end`, if the walk is over. */
struct walk {
	struct unwind_state *state;
	struct user_frame frame;
	bool is_caller; /* the frame made a call; otherwise it was interrupted */
	enum stack_end end;
};

static bool stop(struct walk *w, enum stack_end end)
{
	w->end = end;
	return false;
}

static bool stop_lost(struct walk *w)
{
	return stop(w, unwind_why_lost(w->state, w->frame.sp, TRUNCATED_NO_RULE));
}

/* Moves on from a Cortex-M's exception frame to the code that was interrupted. */
static bool leave_exception(struct walk *w, uint32_t exc_return)
{
	static const uint8_t stacked[] = { 0, 1, 2, 3, 12, 14, 15 };
	struct registers *registers = &w->state->registers;
	uint64_t *sp = &registers->values[w->state->arch->sp], xpsr;

	if ((exc_return & EXC_RETURN_PROCESS_STACK) || !(exc_return & EXC_RETURN_USUAL_STACKING) ||
	    !(exc_return & EXC_RETURN_SECURE_STACK) != !(exc_return & EXC_RETURN_SECURE_HANDLER))
		return stop(w, TRUNCATED_OTHER_STACK);
	if (!unwind_read(w->state, *sp + 4 * ARRAY_SIZE(stacked), &xpsr) || !(xpsr & XPSR_THUMB))
		return stop_lost(w);
	array_for_each(number, stacked) {
		if (!unwind_read(w->state, *sp, &registers->values[*number]))
			return stop_lost(w);
		registers->known |= BIT(*number);
		*sp += 4;
	}
	*sp += UINT64_C(4) * (1 + (exc_return & EXC_RETURN_NO_FPU ? 0 : EXCEPTION_FPU_WORDS) +
			      !!(xpsr & XPSR_REALIGNED));
	return true;
}

/* Moves the registers on by @rule, and makes the frame that they describe the current one. */
static bool step(struct walk *w, const struct unwind_rule *rule)
{
	const struct arch *arch = w->state->arch;
	const uint64_t *values = w->state->registers.values;
	bool is_cortex_m = arch->firmware->is_cortex_m;

	w->state->left_copy = false;
	if (rule->kind != RULE_PLAIN)
		return stop(w, rule->kind == RULE_ROOT ? STACK_WHOLE : TRUNCATED_NO_RULE);
	if (!unwind_apply_rule(w->state, rule))
		return stop_lost(w);
	uint64_t pc = values[arch->pc];

	/* The link register as it is after a reset. */
	if (!pc || pc == UINT32_MAX)
		return stop(w, STACK_WHOLE);
	w->is_caller = !is_cortex_m || pc < EXC_RETURN_PREFIX;
	if (!w->is_caller && !leave_exception(w, pc))
		return false;
	/* A Thumb return address is odd, and the address in an exception frame is even. */
	if (values[arch->pc] % 2 != (is_cortex_m && w->is_caller))
		return stop(w, TRUNCATED_NO_RULE);
	uint64_t address = (values[arch->pc] & ~UINT64_C(1)) - w->is_caller, sp = values[arch->sp];

	if (sp < w->frame.sp || (sp == w->frame.sp && address == w->frame.address))
		return stop(w, TRUNCATED_NO_RULE);
	w->frame = (struct user_frame){ address, sp, w->frame.mapping };
	return true;
}

enum stack_end unwind_firmware(struct unwinder *unwinder, const struct site *site,
			       struct unwind_state *state, struct user_frame first, size_t limit,
			       user_frames *ret)
{
	struct unwind_info *info =
		unwind_info_of(first.mapping->image, state->arch, site->machine->loader);
	struct walk w = { state, .frame = first };

	state->piece.bytes.big_endian = state->arch->firmware->big_endian;
	while (info && ret->len < limit) {
		const struct unwind_rule *rule =
			unwind_info_rule(info, w.frame.address, w.is_caller);

		if (!rule) {
			unwinder->pending = unwind_info_pending(info);
			return TRUNCATED_SLOW_FILE;
		}
		if (!rule->is_trampoline)
			vec_push(ret, w.frame);
		if (!step(&w, rule))
			return w.end;
	}
	return info ? TRUNCATED_DEPTH : TRUNCATED_NO_RULE;
}
