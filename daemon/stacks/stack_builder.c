// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stacks/stack_builder.h"

#include "daemon/images/file_watch.h"
#include "daemon/images/unwind_info.h"
#include "daemon/introspect/state.h"
#include "daemon/machine/moved_code.h"
#include "daemon/runtimes/generated_code.h"

#define LONGEST_EXEC (100 * NS_PER_MS)
#define X86_CALL 0xe8
#define X86_CALL_SIZE 5

void stack_builder_deinit(struct stack_builder *b)
{
	unwinder_deinit(&b->unwinder);
	vec_deinit(&b->user_frames);
}

static void wait_for(struct stack_builder *b, struct job *job)
{
	if (!b->awaited && job_is_awaited(job))
		b->awaited = job;
}

/* Returns false if the stack is full. */
_inline_ bool add_place(struct stack_builder *b, struct place place)
{
	if (b->depth == MAX_STACK_DEPTH)
		return false;
	/* A copy of the whole struct would stall on the narrower stores that have just built it. */
	b->places[b->depth++] = (struct place){ place.image, place.address, place.symbol,
						place.unnamed, place.role };
	return true;
}

static bool maps_are_valid(const struct site *site)
{
	return site->time >= site->machine->maps_valid_from;
}

_inline_ const struct mapping *mapping_at(struct stack_builder *b, uint64_t address)
{
	const struct site *site = b->site;
	const struct address_space *space = &site->process->space;

	if (!maps_are_valid(site))
		return NULL;
	const struct mapping *last = address_space_at(space, b->last_mapping);

	if (!last || address < last->start || address >= last->end) {
		b->last_mapping = address_space_seek(space, address);
		last = address_space_at(space, b->last_mapping);
	}
	if (last && address >= last->start && last->since <= site->user_version && last->image &&
	    !last->image->is_placeholder)
		return last;
	return site_mapping(site, address);
}

static bool add_generated_frame(struct stack_builder *b, uint64_t address)
{
	const struct site *site = b->site;
	struct place place;

	site->machine->last_unannounced = MAX(site->machine->last_unannounced, site->time);
	wait_for(b, generated_place(site, address, &place));
	return add_place(b, place);
}

static struct place unmapped_place(const struct site *site, uint64_t address)
{
	bool lost = !maps_are_valid(site) || site->process->maps_forgotten;

	return (struct place){ site->machine->unknown, address,
			       .unnamed = lost ? UNNAMED_MAPS_LOST : NAMED };
}

_inline_ bool add_user_frame(struct stack_builder *b, const struct mapping *mapping,
			     uint64_t address)
{
	if (!mapping)
		return add_place(b, unmapped_place(b->site, address));
	if (!mapping->image)
		return add_generated_frame(b, address);
	struct job *awaited = mapping->image->opening;
	enum unnamed state = image_state_at(mapping->image, b->site->time, &awaited);

	if (awaited)
		wait_for(b, awaited);
	return add_place(b,
			 (struct place){ mapping->image, address - mapping->start + mapping->offset,
					 .unnamed = state });
}

static bool add_kernel_frames(struct stack_builder *b, const struct sample_record *sample)
{
	const struct site *site = b->site;
	struct cursor chain = sample->kernel_chain;
	uint64_t interrupted = cursor_u64(&chain);
	/* An imprecise interrupt can be labelled kernel, and yet have a user's address. */
	bool mislabelled = !(sample->address >> 63) && sample->address > UINT32_MAX;

	add_place(b, mislabelled ? (struct place){ .image = site->machine->unknown,
						   .address = sample->address } :
				   machine_kernel_place(site, sample->address));
	if (sample->precise && interrupted && interrupted != sample->address) {
		b->places[0].role = PLACE_BEFORE_INTERRUPT;
		add_place(b, machine_kernel_place(site, interrupted));
	}
	while (cursor_left(&chain)) {
		struct place place = machine_kernel_place(site, cursor_u64(&chain));

		place.role = PLACE_RETURN_ADDRESS;
		if (!add_place(b, place))
			return false;
	}
	return true;
}

static void add_user_leaf(struct stack_builder *b, const struct sample_record *sample)
{
	struct cursor chain = sample->user_chain;

	add_user_frame(b, mapping_at(b, sample->address), sample->address);
	/* xenoprof reports dom0's samples with no process. */
	if (sample->has_vcpu && !sample->guest && sample->pid == UNKNOWN)
		b->places[0].unnamed = UNNAMED_NO_PROCESS;
	uint64_t interrupted = sample->precise ? cursor_u64(&chain) : 0;

	if (interrupted && interrupted != sample->address) {
		b->places[0].role = PLACE_BEFORE_INTERRUPT;
		add_user_frame(b, mapping_at(b, interrupted), interrupted);
	}
}

/*
 * For a precise sample that does not say where its interrupt came. If the frame above the leaf made
 * a direct call, this inserts the call's target between them, for daemon/pipeline/precise_leaf.c.
 */
static void insert_callee(struct stack_builder *b)
{
	const struct machine *machine = b->site->machine;
	const struct place *caller = &b->places[1];
	struct unwind_info *info =
		unwind_info_of(caller->image, machine->origin.arch, machine->loader);
	uint64_t next = caller->address + 1;
	uint8_t bytes[X86_CALL_SIZE];
	struct cursor c = cursor_over(bytes, sizeof(bytes));

	if (!info)
		return;
	if (!unwind_info_read(info, next - sizeof(bytes), bytes, sizeof(bytes))) {
		wait_for(b, unwind_info_pending(info));
		return;
	}
	if (cursor_u8(&c) != X86_CALL || b->depth == MAX_STACK_DEPTH)
		return;
	memmove(&b->places[2], &b->places[1], (b->depth++ - 1) * sizeof(*b->places));
	b->places[1] =
		(struct place){ .image = caller->image, .address = next + (int32_t)cursor_u32(&c) };
	b->places[0].role = PLACE_BEFORE_CALLEE;
}

/* What the unwind tables say of a frame in a chain. */
struct chain_frame {
	struct unwind_info *info;	/* or NULL */
	const struct unwind_rule *rule; /* or NULL */
	enum frame_pointer_use use;
};

/* Looks up the newest place. Returns false if its file is still being read. */
static bool find_chain_frame(struct stack_builder *b, bool is_caller, struct chain_frame *ret)
{
	const struct machine *machine = b->site->machine;
	const struct place *place = &b->places[b->depth - 1];
	struct unwind_info *info =
		machine->origin.arch ?
			unwind_info_of(place->image, machine->origin.arch, machine->loader) :
			NULL;

	*ret = (struct chain_frame){};
	if (!info)
		return place->image->identity->unnamed != UNNAMED_SLOW_FILE;
	const struct unwind_rule *rule = unwind_info_rule(info, place->address, is_caller);

	if (!rule) {
		wait_for(b, unwind_info_pending(info));
		return false;
	}
	*ret = (struct chain_frame){ info, rule->kind != RULE_MISSING ? rule : NULL,
				     rule->frame_pointer };
	return true;
}

/*
 * A skipped caller may have had any pointer in the register, such as one to a table of functions or
 * to a buffer with old return addresses. So the frame above it counts only if it is in code that
 * was compiled to keep frame pointers, as its callee then probably was too.
 */
static bool is_credible_after_skip(struct stack_builder *b, const struct chain_frame *frame)
{
	struct unwind_info *info = frame->info;

	if (!info || !info->table)
		return true;
	if (rule_table_omits_frame_pointers(info->table))
		return false;
	if (frame->rule)
		return !frame->rule->is_trampoline && frame->use != FRAME_POINTER_UNTOUCHED &&
		       frame->use != FRAME_POINTER_REUSED;
	bool follows_call = unwind_info_follows_call(info, b->places[b->depth - 1].address + 1);

	wait_for(b, unwind_info_pending(info));
	return follows_call;
}

static enum stack_end truncate_at(struct stack_builder *b, size_t depth, enum stack_end end)
{
	b->depth = depth;
	return end;
}

/*
 * The source has walked the stack, by frame pointers unless it has the CPU's own record of calls.
 * That walk skips or invents callers wherever a function keeps no frame pointer, and the unwind
 * tables show where that is.
 */
static enum stack_end add_user_chain(struct stack_builder *b, const struct sample_record *sample,
				     bool has_leaf)
{
	struct cursor chain = sample->user_chain;
	struct chain_frame frame = {};
	size_t last_skip = 0; /* the depth at which a caller was skipped, or 0 */
	enum stack_end end = sample->chain_end;

	for (bool first = true; cursor_left(&chain); first = false) {
		uint64_t address = cursor_u64(&chain) - !first;
		bool skips = frame.use == FRAME_POINTER_UNTOUCHED;

		if (!first || !has_leaf) {
			const struct mapping *mapping = mapping_at(b, address);

			if (frame.use == FRAME_POINTER_REUSED || (skips && !mapping))
				return TRUNCATED_FRAME_POINTER;
			if (!mapping) {
				end = maps_are_valid(b->site) ? TRUNCATED_UNMAPPED :
								TRUNCATED_MAPS_LOST;
				break;
			}
			if (skips) {
				last_skip = b->depth;
				add_place(b, (struct place){ b->site->machine->unknown,
							     .unnamed = UNNAMED_SKIPPED });
			}
			if (!add_user_frame(b, mapping, address))
				return TRUNCATED_DEPTH;
		}
		bool is_read = find_chain_frame(b, !first, &frame);

		if (sample->chain_is_from_lbr)
			frame.use = FRAME_POINTER_UNKNOWN;
		else if (!is_read)
			return truncate_at(b, skips ? last_skip : b->depth, TRUNCATED_SLOW_FILE);
		if (skips && !is_credible_after_skip(b, &frame))
			return truncate_at(b, last_skip, TRUNCATED_FRAME_POINTER);
		if (frame.rule && frame.rule->kind == RULE_ROOT)
			return STACK_WHOLE;
	}
	/* A live chain does not break off at a function that keeps a frame pointer. */
	if (last_skip && frame.use == FRAME_POINTER_KEPT && (!end || end == TRUNCATED_UNMAPPED))
		return truncate_at(b, last_skip, TRUNCATED_FRAME_POINTER);
	return end				 ?:
		       sample->chain_is_from_lbr ? TRUNCATED_DEPTH :
	       frame.rule			 ? TRUNCATED_FRAME_POINTER :
						   STACK_WHOLE;
}

/* Returns false if the stack goes no further. */
static bool add_script_frames(struct stack_builder *b, struct cursor frames)
{
	const struct machine *machine = b->site->machine;

	while (cursor_left(&frames)) {
		struct script_frame frame;
		struct place place;

		frame.code = cursor_u64(&frames);
		frame.position = (int64_t)cursor_u64(&frames);
		if (frame.code == SCRIPT_TOO_DEEP)
			return false;
		if (!scripts_find(&machine->scripts, frame, &place))
			place = (struct place){ machine->unknown, .unnamed = UNNAMED_SCRIPT };
		if (!add_place(b, place))
			return false;
	}
	return true;
}

/*
 * If the native frame at @position is an interpreter's, replaces its place, which is the newest,
 * with the frames that it interprets. Advances @scripts past those. Returns false if the stack goes
 * no further.
 */
static bool splice_scripts(struct stack_builder *b, size_t position, struct cursor *scripts)
{
	const struct user_frame *frame = &b->user_frames.items[position];

	/*
	 * A frame extends up to its caller's stack pointer, so the outermost one has no known
	 * extent.
	 */
	while (position + 1 < b->user_frames.len && cursor_left(scripts)) {
		struct cursor rest = *scripts;
		uint64_t nr_frames = cursor_u64(&rest), sp = cursor_u64(&rest);
		struct cursor frames = cursor_array(&rest, nr_frames, sizeof(union script_entry));

		if (sp >= frame[1].sp)
			break;
		*scripts = rest;
		if (sp < frame->sp || !frames.size)
			continue;
		/* The frames are those of the interrupt, which a precise address would not belong
		 * to. */
		b->depth = !position && b->places[0].role == PLACE_BEFORE_INTERRUPT &&
					   b->site->mode != MODE_KERNEL ?
				   0 :
				   b->depth - 1;
		return add_script_frames(b, frames);
	}
	return true;
}

static enum stack_end add_unwound(struct stack_builder *b, const struct sample_record *sample,
				  bool has_leaf)
{
	struct cursor scripts = sample->user.scripts;

	if (!maps_are_valid(b->site))
		return TRUNCATED_MAPS_LOST;
	b->user_frames.len = 0;
	enum stack_end end =
		unwind(&b->unwinder, b->site, &sample->user, MAX_STACK_DEPTH, &b->user_frames);

	if (end == TRUNCATED_SLOW_FILE)
		wait_for(b, b->unwinder.pending);
	for (size_t i = 0; i < b->user_frames.len; i++) {
		const struct user_frame *frame = &b->user_frames.items[i];
		bool is_added = has_leaf && i == 0;

		if (!is_added && !frame->mapping)
			return TRUNCATED_UNMAPPED;
		if ((!is_added && !add_user_frame(b, frame->mapping, frame->address)) ||
		    (scripts.size && !splice_scripts(b, i, &scripts)))
			return TRUNCATED_DEPTH;
	}
	if (has_leaf && sample->precise && !sample->user_chain.size && !sample->guest &&
	    b->depth > 1 && !scripts.size)
		insert_callee(b);
	return end;
}

/*
 * Until execve returns, the user registers are the old program's, but the mappings are the new
 * one's.
 */
static bool is_within_exec(const struct stack_builder *b)
{
	const struct site *site = b->site;
	const struct image *image = site->machine->kernel.core;
	const struct image_identity *core = image ? image->identity : NULL;
	bool is_young = site->time - site->process->started < LONGEST_EXEC;

	if (!site->process->in_exec)
		return false;
	if (!core || !core->symtab.symbols.len)
		return is_young;
	for (size_t i = 0; i < b->depth; i++) {
		const struct symbol *symbol =
			symtab_find(&core->symtab, b->places[i].address - core->bias);

		if (symbol && strstr(symbol->name, "execve"))
			return true;
	}
	site->process->in_exec = is_young;
	return false;
}

static bool has_user_stack(const struct sample_record *sample)
{
	return sample->user.registers.size || sample->user_chain.size;
}

static enum stack_end add_user_stack(struct stack_builder *b, const struct sample_record *sample,
				     bool has_leaf)
{
	if (sample->user.registers.size)
		return sample->chain_end ?: add_unwound(b, sample, has_leaf);
	return add_user_chain(b, sample, has_leaf);
}

static struct place foreign_kernel_place(struct stack_builder *b, uint64_t address)
{
	const struct machine_type *type = b->site->machine->type;
	struct job *awaited = NULL;
	const struct mapping *code =
		type->kernel_mapping ? type->kernel_mapping(b->site, address, &awaited) : NULL;

	wait_for(b, awaited);
	if (code && code->image->identity->kind == IMAGE_MODULE)
		return (struct place){ .image = code->image, .address = address };
	return machine_kernel_place(b->site, address);
}

static enum stack_end add_guest_callers(struct stack_builder *b, const struct sample_record *sample)
{
	if (sample->user.guest->pc != sample->address)
		return TRUNCATED_GUEST_REGISTERS;
	enum stack_end end = add_unwound(b, sample, true);

	if (end != STACK_WHOLE && b->depth == 1 && sample->user.guest->sp_is_stale)
		return TRUNCATED_GUEST_REGISTERS;
	return end == TRUNCATED_UNMAPPED && b->site->maps_are_partial ? TRUNCATED_GUEST_MAPS : end;
}

/*
 * For a sample of a guest or of the hypervisor. Unless the guest's memory has been read, any stack
 * that comes with the sample is the host's, and is left out.
 */
static enum stack_end add_foreign(struct stack_builder *b, const struct sample_record *sample)
{
	const struct site *site = b->site;
	bool was_read = site->process->guest;

	if (site->mode == MODE_HYPERVISOR && site->machine->hypervisor)
		add_place(b, (struct place){ .image = site->machine->hypervisor,
					     .address = sample->address });
	else if (site->mode == MODE_KERNEL)
		add_place(b, foreign_kernel_place(b, sample->address));
	else if (was_read)
		add_user_frame(b, mapping_at(b, sample->address), sample->address);
	else
		add_place(b, (struct place){ .image = site->machine->unknown,
					     .address = sample->address });
	if (!has_user_stack(sample) && !sample->kernel_chain.size)
		return sample->chain_end;
	return was_read ? add_guest_callers(b, sample) : TRUNCATED_GUEST;
}

enum stack_end stack_builder_build(struct stack_builder *b, const struct site *site,
				   const struct sample_record *sample)
{
	b->site = site;
	b->depth = 0;
	b->awaited = NULL;
	if (sample->is_unsampled) {
		add_place(b,
			  (struct place){ site->machine->unknown, .unnamed = UNNAMED_UNSAMPLED });
		return STACK_WHOLE;
	}
	if (sample->skidded) {
		add_place(b, (struct place){ site->machine->unknown, sample->address,
					     .unnamed = UNNAMED_SKID });
		return has_user_stack(sample) ? TRUNCATED_SKID : STACK_WHOLE;
	}
	if (sample->guest || site->mode == MODE_HYPERVISOR || site->mode == MODE_UNKNOWN)
		return add_foreign(b, sample);
	if (site->process->has_anonymous_code &&
	    (site->mode != MODE_KERNEL || has_user_stack(sample)))
		wait_for(b, moved_code_check(site));
	if (site->mode != MODE_KERNEL) {
		site->process->in_exec = false;
		add_user_leaf(b, sample);
	} else if (!add_kernel_frames(b, sample)) {
		return TRUNCATED_DEPTH;
	} else if (has_user_stack(sample) && is_within_exec(b)) {
		return TRUNCATED_IN_EXEC;
	}
	return has_user_stack(sample) ? add_user_stack(b, sample, site->mode != MODE_KERNEL) :
					sample->chain_end;
}
