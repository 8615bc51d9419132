// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stacks/unwind.h"

#include "daemon/images/unwind_info.h"
#include "daemon/stacks/unwind_expression.h"

#define CACHE_LINE 64
#define STACK_LOOKAHEAD 1024

enum step {
	STEP_CALLED,
	STEP_INTERRUPTED, /* the next address is exact, not a return address */
	STEP_ROOT,
	STEP_LOST,
	STEP_PENDING, /* the rule is in a file that is still being read */
};

void unwinder_deinit(struct unwinder *unwinder)
{
	expression_stepper_destroy(take(unwinder->stepper));
}

static bool load_registers(struct unwind_state *state, const struct user_state *user)
{
	const struct arch *arch = state->arch;
	uint64_t needed = BIT(arch->pc) | BIT(arch->sp);

	state->registers.known = 0;
	for (int i = 0; i < arch->nr_registers; i++) {
		uint64_t bit = BIT(arch->perf_registers[i]);
		struct cursor c =
			cursor_at(user->registers,
				  sizeof(uint64_t) *
					  __builtin_popcountll(user->register_mask & (bit - 1)));
		uint64_t value = cursor_u64(&c);

		state->registers.values[i] = arch->word_size == 4 ? (uint32_t)value : value;
		if ((user->register_mask & bit) && !c.bad)
			state->registers.known |= BIT(i);
	}
	if (user->pc)
		state->registers.values[arch->pc] = user->pc;
	return (state->registers.known & needed) == needed;
}

_inline_ bool evaluate(struct unwind_state *state, const struct cfi_move *move, uint64_t cfa,
		       uint64_t *ret)
{
	if (move->base == CFI_BASE_CFA)
		*ret = cfa + move->offset;
	else if (state->registers.known & BIT(move->base))
		*ret = state->registers.values[move->base] + move->offset;
	else
		return false;
	return !move->load || unwind_read(state, *ret, ret);
}

static enum step step_by_rule(struct unwind_state *state, const struct cfi_rule *rule)
{
	const struct arch *arch = state->arch;
	struct registers *registers = &state->registers;
	uint64_t cfa, results[MAX_REGISTERS], known = registers->known, moved = 0;

	if (!evaluate(state, &rule->cfa, 0, &cfa))
		return STEP_LOST;
	for (int i = 0; i < rule->nr_moves; i++) {
		const struct cfi_move *move = &rule->moves[i];

		if (evaluate(state, move, cfa, &results[i])) {
			moved |= BIT(move->target);
			continue;
		}
		/*
		 * In an epilogue the table may still point below the stack pointer, at a slot that
		 * has been popped into its register. The red zone looks the same, and is not
		 * copied.
		 */
		results[i] = registers->values[move->target];
		if (move->base != CFI_BASE_CFA || cfa + move->offset >= state->stack_address ||
		    move->target == rule->return_register)
			known &= ~BIT(move->target);
	}
	registers->values[arch->sp] = cfa;
	for (int i = 0; i < rule->nr_moves; i++)
		registers->values[rule->moves[i].target] = results[i];
	/* On arm64 a leaf's return address is still in its register. */
	if (!((moved | (known & ~BIT(arch->pc))) & BIT(rule->return_register)))
		return STEP_LOST;
	registers->values[arch->pc] = registers->values[rule->return_register];
	registers->known = (known & arch->preserved) | moved | BIT(arch->sp) | BIT(arch->pc);
	if (rule->signal)
		return STEP_INTERRUPTED;
	registers->known &= ~BIT(rule->return_register) | BIT(arch->pc);
	return STEP_CALLED;
}

static enum step step_by_frame_pointer(struct unwind_state *state)
{
	const struct arch *arch = state->arch;
	uint64_t *values = state->registers.values, fp = values[arch->fp];

	if (!(state->registers.known & BIT(arch->fp)) || fp < values[arch->sp] ||
	    fp % arch->word_size || !unwind_read(state, fp + arch->word_size, &values[arch->pc]) ||
	    !unwind_read(state, fp, &values[arch->fp]) || !values[arch->pc])
		return STEP_LOST;
	values[arch->sp] = fp + (uint64_t)2 * arch->word_size;
	state->registers.known = BIT(arch->pc) | BIT(arch->sp) | BIT(arch->fp);
	return STEP_CALLED;
}

static enum step step(struct unwinder *unwinder, struct loader *loader, struct unwind_state *state,
		      struct user_frame *frame)
{
	const struct mapping *mapping = frame->mapping;
	struct image *image = mapping ? mapping->image : NULL;
	struct unwind_info *info = image ? unwind_info_of(image, state->arch, loader) : NULL;

	if (image && image->identity->unnamed == UNNAMED_SLOW_FILE) {
		unwinder->pending = image->opening;
		return STEP_PENDING;
	}
	if (!info)
		return step_by_frame_pointer(state);
	uint64_t offset = frame->address - mapping->start + mapping->offset;
	const struct cfi_rule *rule = unwind_info_rule(info, offset);

	if (!rule) {
		unwinder->pending = unwind_info_pending(info);
		return STEP_PENDING;
	}

	switch (rule->kind) {
	case CFI_PLAIN:
		/*
		 * A handler returns to the first byte of the trampoline: nothing called from there.
		 */
		if (rule->signal)
			frame->address = state->registers.values[state->arch->pc];
		return step_by_rule(state, rule);
	case CFI_EXPRESSION:
		unwinder->stepper = unwinder->stepper ?: expression_stepper_create();
		if (!expression_step(unwinder->stepper, state, info, frame->address, offset))
			return STEP_LOST;
		return rule->signal ? STEP_INTERRUPTED : STEP_CALLED;
	case CFI_ROOT:
		return STEP_ROOT;
	default:
		return step_by_frame_pointer(state);
	}
}

static uint64_t code_mask_of(const struct arch *arch, const struct address_space *space,
			     uint64_t sp)
{
	return arch_code_mask(arch,
			      (space->mappings.len ? vec_last(&space->mappings)->end - 1 : 0) | sp);
}

enum stack_end unwind(struct unwinder *unwinder, const struct site *site,
		      const struct user_state *user, size_t limit, user_frames *ret)
{
	struct unwind_state state;
	const struct arch *arch = state.arch =
		arch_of_process(site->machine->origin.arch, user->is_64_bit);

	if (!arch || !load_registers(&state, user))
		return TRUNCATED_NO_RULE;
	uint64_t *pc = &state.registers.values[arch->pc], *sp = &state.registers.values[arch->sp];
	struct user_frame frame = { *pc, *sp, site_mapping(site, *pc) };
	uint64_t code_mask = code_mask_of(arch, &site->process->space, *sp);

	state.stack = user->stack;
	state.expression_reads = 0;
	state.stack_address = *sp;
	for (size_t fetched = 0; ret->len < limit;) {
		/* Another CPU wrote the stack, so none of it is in our cache. */
		for (; fetched <
		       MIN(frame.sp - state.stack_address + STACK_LOOKAHEAD, state.stack.size);
		     fetched += CACHE_LINE)
			__builtin_prefetch(state.stack.data + fetched);
		state.left_stack = false;
		enum step result =
			step(unwinder, site->machine->loader, &state, vec_push(ret, frame));

		if (result == STEP_PENDING)
			return TRUNCATED_SLOW_FILE;
		if (result == STEP_LOST)
			return state.left_stack ? TRUNCATED_STACK_SIZE : TRUNCATED_NO_RULE;
		*pc &= code_mask;
		if (result == STEP_ROOT || !*pc)
			return STACK_WHOLE;
		/* Only a signal moves to another stack, and only a leaf can have no frame. */
		if (result == STEP_CALLED &&
		    (*sp < frame.sp || (*sp == frame.sp && *pc - 1 == frame.address)))
			return TRUNCATED_NO_RULE;
		frame.address = *pc - (result == STEP_CALLED);
		frame.sp = *sp;
		if (!frame.mapping || frame.address < frame.mapping->start ||
		    frame.address >= frame.mapping->end)
			frame.mapping = site_mapping(site, frame.address);
		if (!frame.mapping)
			return TRUNCATED_UNMAPPED;
	}
	return TRUNCATED_DEPTH;
}
