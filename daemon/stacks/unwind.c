// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stacks/unwind.h"

#include "daemon/images/file_watch.h"
#include "daemon/images/symbols.h"
#include "daemon/images/unwind_info.h"
#include "daemon/introspect/paging.h"
#include "daemon/introspect/state.h"
#include "daemon/runtimes/generated_code.h"
#include "daemon/stacks/unwind_expression.h"
#include "daemon/stacks/unwind_firmware.h"
#include "symbols/kernel/saved_registers.h"

#define CACHE_LINE 64
#define STACK_LOOKAHEAD 1024
#define MAX_WORDS_TO_CHECK 512
/*
 * A hostile program must not be able to make one stack take long. The rules found so far are kept.
 */
#define MAX_NEW_DERIVED_RULES 64
#define MAX_CHECKED_WORDS (16 * MAX_WORDS_TO_CHECK)
#define MAX_STACK_SWITCHES 16

/* A walk in progress. The functions that take a step return false, and set `end`, if it is over. */
struct walk {
	struct unwinder *unwinder;
	const struct site *site;
	struct unwind_state state;
	uint64_t code_mask;
	enum stack_end end;
	/* The image that was last found fit for use, and its tables. */
	const struct image *image;
	struct unwind_info *info;

	struct user_frame frame;
	bool is_caller; /* the frame made a call; otherwise it was interrupted */
	bool is_hidden; /* it is a stub that was never called */
	bool in_kernel; /* of a guest */
	bool can_resume_goroutine;
	unsigned int new_derived_rules, checked_words, stack_switches;

	/* How the last step found the next frame. */
	bool was_interrupted, switched_stacks, must_follow_call;
};

void unwinder_deinit(struct unwinder *unwinder)
{
	expression_stepper_destroy(take(unwinder->stepper));
}

static bool stop(struct walk *w, enum stack_end end)
{
	w->end = end;
	return false;
}

static bool stop_for_job(struct walk *w, struct job *job)
{
	w->unwinder->pending = job;
	return stop(w, TRUNCATED_SLOW_FILE);
}

static bool stop_lost(struct walk *w, enum stack_end otherwise)
{
	return stop(w, unwind_why_lost(&w->state, w->frame.sp, otherwise));
}

/* unwind_apply_rule(), made quick for a frame that lies within the current piece of the stack. */
_inline_ bool apply_rule(struct unwind_state *state, const struct unwind_rule *rule)
{
	const struct arch *arch = state->arch;
	struct registers *registers = &state->registers;
	uint64_t cfa = registers->values[rule->cfa.base] + rule->cfa.offset,
		 known = registers->known;
	uint64_t in_piece = cfa - state->piece.address;

	if (!rule->saved_size || !(known & BIT(rule->cfa.base)) || in_piece < rule->saved_size ||
	    in_piece > state->piece.bytes.size)
		return unwind_apply_rule(state, rule);
	for (const struct register_move *move = rule->moves; move < rule->moves + rule->nr_moves;
	     move++) {
		memcpy(&registers->values[move->target],
		       state->piece.bytes.data + in_piece + move->offset, sizeof(uint64_t));
		known |= BIT(move->target);
	}
	registers->values[arch->sp] = cfa;
	registers->values[arch->pc] = registers->values[rule->return_register];
	registers->known = (known & ~BIT(rule->return_register)) | BIT(arch->pc) | BIT(arch->sp);
	return true;
}

/* Sets *@ret to the unwind tables of the mapping's file, or to NULL if it has none. */
_inline_ bool find_tables(struct walk *w, const struct mapping *mapping, struct unwind_info **ret)
{
	struct image *image = mapping ? mapping->image : NULL;

	*ret = image ? w->info : NULL;
	if (!image || image == w->image)
		return true;
	struct job *awaited = image->opening;
	enum unnamed state = image_state_at(image, w->site->time, &awaited) ?:
				     image->identity->unnamed;

	if (state == UNNAMED_SLOW_FILE)
		return stop_for_job(w, awaited);
	if (state == UNNAMED_CHANGED)
		return stop(w, TRUNCATED_CHANGED);
	*ret = w->info = unwind_info_of(image, w->state.arch, w->site->machine->loader);
	w->image = image;
	return true;
}

static uint64_t file_offset(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->offset;
}

/* Sets *@ret to whether @address is in a file's code, just after a call. */
static bool check_for_call(struct walk *w, const struct mapping *mapping, uint64_t address,
			   bool *ret)
{
	struct unwind_info *info;

	if (!find_tables(w, mapping, &info))
		return false;
	*ret = info && unwind_info_follows_call(info, file_offset(mapping, address));
	return *ret || !info || !unwind_info_pending(info) ||
	       stop_for_job(w, unwind_info_pending(info));
}

/*
 * Sets *@ret to whether the frame is a call from one of V8's builtins. They are generated code that
 * was linked into the program, and keep a frame pointer. Only their symbols show that.
 */
static __attribute__((noinline)) bool check_for_v8_builtin(struct walk *w, bool *ret)
{
	const struct process *process = w->site->process;
	struct image *image = w->frame.mapping->image;
	struct loader *loader = w->site->machine->loader;
	uint64_t address;

	*ret = false;
	if (!w->is_caller || !(process->has_anonymous_code || process->jit))
		return true;
	struct image_symbols *symbols = image->symbols =
		image->symbols ?: image_symbols_load(loader, image->identity);

	while (image_symbols_wait(loader, symbols, loader_is_patient(loader) ? NS_PER_S : 0) !=
	       JOB_HAS_RUN) {
		if (!loader_is_patient(loader))
			return !job_is_awaited(&symbols->job) || stop_for_job(w, &symbols->job);
	}
	if (elf_offset_to_address(&symbols->segments,
				  file_offset(w->frame.mapping, w->frame.address), &address)) {
		const struct symbol *symbol = symtab_find(symbols->symtab, address);

		*ret = symbol && symbol->name && starts_with(symbol->name, "Builtins_");
	}
	return true;
}

/*
 * If a function keeps no frame pointer, the register still holds that of some caller, and following
 * it would skip frames. Each of those has left a return address below @fp.
 */
static bool check_nothing_is_skipped(struct walk *w, uint64_t fp)
{
	struct unwind_state *state = &w->state;
	const struct arch *arch = state->arch;
	uint64_t word;
	bool is_return_address = false;

	/* On arm64, a function that has not saved its return address leaves no such trace. */
	if (fp - w->frame.sp > MAX_WORDS_TO_CHECK * (uint64_t)arch->word_size ||
	    (arch->return_register != arch->pc && !w->is_caller))
		return stop(w, TRUNCATED_NO_RULE);
	for (uint64_t at = w->frame.sp; at < fp && !is_return_address; at += arch->word_size) {
		if (++w->checked_words > MAX_CHECKED_WORDS)
			return stop(w, TRUNCATED_NO_RULE);
		if (!unwind_read(state, at, &word))
			continue;
		word &= w->code_mask;
		if (!check_for_call(w, site_mapping(w->site, word - 1), word, &is_return_address))
			return false;
	}
	return !is_return_address || stop(w, TRUNCATED_NO_RULE);
}

/*
 * The first instructions of a guest kernel's entry points have no rule. If the stack holds the
 * user's pc but not yet all the other registers, then those are still in the CPU.
 */
static bool step_from_entry_point(struct walk *w)
{
	struct unwind_state *state = &w->state;
	uint64_t frame = state->user->guest->entry_frame, *values = state->registers.values;
	uint64_t saved_pc = frame + sizeof(uint64_t) * X86_SAVED_IP;

	w->was_interrupted = w->switched_stacks = true;
	return (!w->is_caller && w->frame.sp > frame && w->frame.sp <= saved_pc &&
		unwind_read(state, saved_pc, &values[state->arch->pc]) &&
		!is_kernel_address(values[state->arch->pc]) &&
		unwind_read(state, frame + sizeof(uint64_t) * X86_SAVED_SP,
			    &values[state->arch->sp])) ||
	       stop(w, TRUNCATED_NO_RULE);
}

/* The runtimes that generate code keep frame pointers in it. Other code has to be checked. */
static bool step_by_frame_pointer(struct walk *w)
{
	struct unwind_state *state = &w->state;
	const struct arch *arch = state->arch;
	uint64_t *values = state->registers.values, fp = values[arch->fp], pc, next_fp;
	bool is_generated = w->frame.mapping && !w->frame.mapping->image;
	enum stack_end reason = is_generated ? TRUNCATED_JIT : TRUNCATED_NO_RULE;

	if (!w->frame.mapping)
		return stop(w, TRUNCATED_UNMAPPED);
	if (w->in_kernel)
		return step_from_entry_point(w);
	if (!(state->registers.known & BIT(arch->fp)) || fp - values[arch->sp] > LARGEST_STACK ||
	    fp % arch->word_size)
		return stop(w, reason);
	if (!is_generated && !check_for_v8_builtin(w, &is_generated))
		return false;
	if (!is_generated && !check_nothing_is_skipped(w, fp))
		return false;
	if (!unwind_read(state, fp + arch->word_size, &pc) || !unwind_read(state, fp, &next_fp))
		return stop_lost(w, reason);
	values[arch->pc] = pc;
	values[arch->fp] = next_fp;
	values[arch->sp] = fp + (uint64_t)2 * arch->word_size;
	state->registers.known = BIT(arch->pc) | BIT(arch->sp) | BIT(arch->fp);
	w->must_follow_call = true;
	return true;
}

/* Generated code need not follow the ABI, so only the frame pointer is carried over to the caller.
 */
static __attribute__((noinline)) bool step_from_generated(struct walk *w)
{
	const struct arch *arch = w->state.arch;
	const struct unwind_rule *rule =
		generated_rule(w->site, arch, w->frame.address, w->is_caller);

	if (!rule)
		return step_by_frame_pointer(w);
	if (rule->kind == RULE_MISSING || !unwind_apply_rule(&w->state, rule))
		return stop_lost(w, TRUNCATED_JIT);
	w->state.registers.known &= BIT(arch->pc) | BIT(arch->sp) | BIT(arch->fp);
	w->must_follow_call = true;
	return true;
}

static bool resume_goroutine(struct walk *w, bool at_stub)
{
	struct unwind_state *state = &w->state;
	const struct user_state *user = state->user;

	/* The scheduler has taken the thread over, so nothing called it. */
	if (!w->can_resume_goroutine && !at_stub)
		return stop(w, STACK_WHOLE);
	if (!w->can_resume_goroutine || !user->goroutine.sp)
		return stop(w, TRUNCATED_OTHER_STACK);
	state->registers.values[state->arch->pc] = user->goroutine.pc;
	state->registers.values[state->arch->sp] = user->goroutine.sp;
	state->registers.known = BIT(state->arch->pc) | BIT(state->arch->sp);
	w->can_resume_goroutine = false;
	w->switched_stacks = true;
	w->was_interrupted = w->is_hidden = at_stub;
	return true;
}

/*
 * Assembly code may rely on its own subroutines to leave alone a register that the ABI lets them
 * change.
 */
_inline_ bool rests_on_scratch_register(const struct arch *arch, const struct unwind_rule *rule)
{
	return rule->kind == RULE_PLAIN &&
	       !((arch->preserved | BIT(arch->sp)) & BIT(rule->cfa.base));
}

/* Moves the registers on to those of the next frame. */
static bool step(struct walk *w)
{
	struct user_frame *frame = &w->frame;
	struct unwinder *unwinder = w->unwinder;
	struct unwind_info *info;
	bool is_builtin = false;

	w->state.left_copy = w->was_interrupted = w->switched_stacks = w->must_follow_call =
		w->is_hidden = false;
	if (!find_tables(w, frame->mapping, &info))
		return false;
	if (!info)
		return frame->mapping && !frame->mapping->image ? step_from_generated(w) :
								  step_by_frame_pointer(w);
	uint64_t offset = file_offset(frame->mapping, frame->address);
	const struct unwind_rule *rule = unwind_info_rule(info, offset, w->is_caller);

	/* /proc has only the stack pointer and the pc of a thread that sleeps. */
	if (!(w->state.registers.known & BIT(w->state.arch->fp)) && rule &&
	    rule->kind == RULE_PLAIN && rule->cfa.base == w->state.arch->fp)
		rule = unwind_info_rule_without_fp(info, offset, w->is_caller);
	if (!rule)
		return stop_for_job(w, unwind_info_pending(info));
	if (info->supplier.derived && ++w->new_derived_rules > MAX_NEW_DERIVED_RULES)
		return stop(w, TRUNCATED_NO_RULE);
	if (rule->is_derived && !check_for_v8_builtin(w, &is_builtin))
		return false;
	if (is_builtin)
		return step_by_frame_pointer(w);
	frame->address += rule->is_trampoline && w->is_caller;
	w->can_resume_goroutine &= !rule->changes_goroutine;
	w->was_interrupted = rule->signal;
	w->must_follow_call = rule->is_derived ||
			      (w->is_caller && rests_on_scratch_register(w->state.arch, rule));
	w->switched_stacks = rule->signal || rule->is_derived || w->in_kernel;
	if (rule->kind == RULE_PLAIN)
		return apply_rule(&w->state, rule) || stop_lost(w, TRUNCATED_NO_RULE);
	switch (rule->kind) {
	case RULE_EXPRESSION:
		unwinder->stepper = unwinder->stepper ?: expression_stepper_create();
		return expression_step(unwinder->stepper, &w->state, info, frame->address,
				       file_offset(frame->mapping, frame->address)) ||
		       stop_lost(w, TRUNCATED_NO_RULE);
	case RULE_ROOT:
		return stop(w, STACK_WHOLE);
	case RULE_OTHER_STACK:
		return stop(w, TRUNCATED_OTHER_STACK);
	case RULE_GO_SYSTEM_STACK:
	case RULE_GO_MORE_STACK:
		return resume_goroutine(w, rule->kind == RULE_GO_SYSTEM_STACK);
	default:
		return step_by_frame_pointer(w);
	}
}

/* Generated code cannot be read, so it is enough there that the address is executable. */
static bool check_return_address(struct walk *w, const struct mapping *mapping, uint64_t address)
{
	struct unwind_info *info;
	bool follows_call = !mapping->image;

	if (!follows_call && !check_for_call(w, mapping, address, &follows_call))
		return false;
	if (follows_call || !find_tables(w, mapping, &info))
		return follows_call;
	const struct unwind_rule *rule =
		info ? unwind_info_rule(info, file_offset(mapping, address - 1), true) : NULL;

	if (info && !rule)
		return stop_for_job(w, unwind_info_pending(info));
	return (rule && rule->is_trampoline && rule->signal) || stop(w, TRUNCATED_NO_RULE);
}

/* Sets *@ret to the code at @address, or to NULL. */
_inline_ bool find_mapping(struct walk *w, uint64_t address, const struct mapping **ret)
{
	struct job *awaited = NULL;

	*ret = w->in_kernel ? w->site->machine->type->kernel_mapping(w->site, address, &awaited) :
			      site_mapping(w->site, address);
	return !awaited || stop_for_job(w, awaited);
}

/*
 * The user stack that was copied is that of the current task. For a moment in each context switch
 * the kernel stack is another task's, so the user registers must come from where that task has
 * them.
 */
static __attribute__((noinline)) bool leave_kernel(struct walk *w)
{
	const struct user_state *user = w->state.user;

	if (!w->was_interrupted ||
	    w->frame.sp / GUEST_PAGE_SIZE != user->guest->entry_frame / GUEST_PAGE_SIZE)
		return stop(w, TRUNCATED_NO_RULE);
	if (!user->guest->mm)
		return stop(w, STACK_WHOLE);
	if (user->guest->in_exec)
		return stop(w, TRUNCATED_IN_EXEC);
	w->in_kernel = false;
	unwind_state_switch(&w->state, arch_of_process(w->state.arch, user->is_64_bit));
	w->code_mask = arch_code_mask(w->state.arch, 0);
	return true;
}

/* Makes the frame that the registers now describe the current one. */
static bool enter_frame(struct walk *w)
{
	if (w->in_kernel && !is_kernel_address(w->state.registers.values[w->state.arch->pc]) &&
	    !leave_kernel(w))
		return false;
	const struct arch *arch = w->state.arch;
	struct user_frame *frame = &w->frame;
	uint64_t pc = w->state.registers.values[arch->pc] &= w->code_mask;
	uint64_t sp = w->state.registers.values[arch->sp], address = pc - !w->was_interrupted;
	enum stack_end unverified = frame->mapping->image ? TRUNCATED_NO_RULE : TRUNCATED_JIT;

	if (!pc)
		return stop(w, w->must_follow_call ? unverified : STACK_WHOLE);
	/* Only a leaf can have no frame. */
	if ((sp < frame->sp && (!w->switched_stacks || ++w->stack_switches > MAX_STACK_SWITCHES)) ||
	    (sp == frame->sp && address == frame->address))
		return stop(w, TRUNCATED_NO_RULE);
	const struct mapping *mapping = frame->mapping;

	if ((address < mapping->start || address >= mapping->end) &&
	    !find_mapping(w, address, &mapping))
		return false;
	if (!mapping)
		return stop(w, w->must_follow_call ? unverified : TRUNCATED_UNMAPPED);
	if (w->must_follow_call && !check_return_address(w, mapping, pc))
		return false;
	*frame = (struct user_frame){ address, sp, mapping };
	w->is_caller = !w->was_interrupted;
	return true;
}

/* Another CPU wrote the copy, so none of it is in our cache. Returns how far it has fetched. */
_inline_ uint64_t prefetch_stack(const struct walk *w, uint64_t from)
{
	const struct stack_piece *piece = &w->state.piece;

	for (from = MAX(from, w->frame.sp);
	     from < w->frame.sp + STACK_LOOKAHEAD && from - piece->address < piece->bytes.size;
	     from += CACHE_LINE)
		__builtin_prefetch(piece->bytes.data + (from - piece->address));
	return from;
}

enum stack_end unwind(struct unwinder *unwinder, const struct site *site,
		      const struct user_state *user, size_t limit, user_frames *ret)
{
	bool in_kernel = user->guest && is_kernel_address(user->guest->pc);
	const struct arch *arch =
		arch_of_process(site->machine->origin.arch, user->is_64_bit || in_kernel);
	uint64_t code_end = address_space_end(&site->process->space);
	struct walk w = { unwinder, site, .in_kernel = in_kernel, .can_resume_goroutine = true };

	if (!arch || !unwind_state_init(&w.state, arch, user))
		return TRUNCATED_NO_RULE;
	uint64_t pc = w.state.registers.values[arch->pc];

	w.frame = (struct user_frame){ pc, w.state.first_sp, NULL };
	if (!find_mapping(&w, pc, &w.frame.mapping))
		return w.end;
	if (arch->firmware && w.frame.mapping)
		return unwind_firmware(unwinder, site, &w.state, w.frame, limit, ret);
	w.code_mask = arch_code_mask(arch, (code_end ? code_end - 1 : 0) | w.frame.sp);
	for (uint64_t fetched = 0; ret->len < limit;) {
		bool is_hidden = w.is_hidden;

		fetched = prefetch_stack(&w, fetched);
		bool goes_on = step(&w);

		if (!is_hidden)
			vec_push(ret, w.frame);
		if (!goes_on || !enter_frame(&w))
			return w.end;
	}
	return TRUNCATED_DEPTH;
}
