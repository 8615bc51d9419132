// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stacks/unwind_state.h"

#include "daemon/introspect/state.h"

bool unwind_state_init(struct unwind_state *state, const struct arch *arch,
		       const struct user_state *user)
{
	uint64_t needed = BIT(arch->pc) | BIT(arch->sp);

	state->arch = arch;
	state->user = user;
	state->expression_reads = 0;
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
	if ((state->registers.known & needed) != needed)
		return false;
	if (user->guest && user->guest->sp_is_stale) {
		state->registers.known &= ~BIT(arch->sp);
		state->registers.values[arch->sp] = 0;
	}
	state->first_sp = state->registers.values[arch->sp];
	state->piece = user->nr_pieces ? user->pieces[0] :
					 (struct stack_piece){ state->first_sp, user->stack };
	return true;
}

void unwind_state_switch(struct unwind_state *state, const struct arch *arch)
{
	const struct registers old = state->registers;

	state->registers.known = 0;
	for (int to = 0; to < arch->nr_registers; to++) {
		for (int from = 0; from < state->arch->nr_registers; from++) {
			if (state->arch->perf_registers[from] != arch->perf_registers[to])
				continue;
			state->registers.values[to] = old.values[from] & arch_code_mask(arch, 0);
			state->registers.known |= (old.known >> from & 1) << to;
		}
	}
	state->arch = arch;
	state->first_sp = state->registers.values[arch->sp];
}

bool unwind_find_piece(struct unwind_state *state, uint64_t address)
{
	const struct user_state *user = state->user;

	for (const struct stack_piece *piece = user->pieces;
	     piece && piece < user->pieces + user->nr_pieces; piece++) {
		if (address - piece->address < piece->bytes.size) {
			state->piece = *piece;
			return true;
		}
	}
	return false;
}

_inline_ bool evaluate(struct unwind_state *state, const struct register_move *move, uint64_t cfa,
		       uint64_t *ret)
{
	if (move->base == BASE_CFA)
		*ret = cfa + move->offset;
	else if (state->registers.known & BIT(move->base))
		*ret = state->registers.values[move->base] + move->offset;
	else
		return false;
	return !move->load || unwind_read(state, *ret, ret);
}

__attribute__((noinline)) bool unwind_apply_rule(struct unwind_state *state,
						 const struct unwind_rule *rule)
{
	const struct arch *arch = state->arch;
	struct registers *registers = &state->registers;
	uint64_t cfa, results[MAX_REGISTERS], known = registers->known, moved = 0;

	if (!evaluate(state, &rule->cfa, 0, &cfa))
		return false;
	for (int i = 0; i < rule->nr_moves; i++) {
		const struct register_move *move = &rule->moves[i];

		if (evaluate(state, move, cfa, &results[i])) {
			moved |= BIT(move->target);
			continue;
		}
		/*
		 * In an epilogue the table may still point below the stack pointer, at a slot that
		 * has been popped into its register. The kernel's copy of a stack leaves that out.
		 */
		results[i] = registers->values[move->target];
		if (move->base != BASE_CFA || cfa + move->offset >= state->first_sp ||
		    move->target == rule->return_register)
			known &= ~BIT(move->target);
	}
	/* On arm64 a leaf's return address is still in its register. */
	if (!((moved | (known & ~BIT(arch->pc))) & BIT(rule->return_register)))
		return false;
	registers->values[arch->sp] = cfa;
	for (int i = 0; i < rule->nr_moves; i++)
		registers->values[rule->moves[i].target] = results[i];
	registers->values[arch->pc] = registers->values[rule->return_register];
	registers->known = known | moved | BIT(arch->sp) | BIT(arch->pc);
	if (!rule->signal)
		registers->known &= ~BIT(rule->return_register) | BIT(arch->pc);
	return true;
}

enum stack_end unwind_why_lost(struct unwind_state *state, uint64_t sp, enum stack_end otherwise)
{
	if (!state->left_copy)
		return otherwise;
	if (sp - state->first_sp > LARGEST_STACK && !unwind_find_piece(state, sp))
		return TRUNCATED_OTHER_STACK;
	return state->user->beyond_copy ?: TRUNCATED_STACK_SIZE;
}
