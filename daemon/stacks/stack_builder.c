// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stacks/stack_builder.h"

#include "daemon/runtimes/perf_map.h"

#define LONGEST_EXEC (100 * NS_PER_MS)

struct error *locator_init(struct locator *l, const struct origin *origin,
			   const struct finder *finder, struct notes *notes)
{
	l->origin = origin;

	l->unwinder = (struct unwinder){ .host = origin->arch, .finder = finder };
	l->unknown = image_create_nameless("[unknown]", UNNAMED_UNMAPPED);
	return kernel_code_init(&l->kernel, origin, finder, notes);
}

void locator_deinit(struct locator *l)
{
	kernel_code_deinit(&l->kernel);
	unwinder_deinit(&l->unwinder);
	image_put(l->unknown);
	vec_deinit(&l->user_frames);
}

/* Each add_ function returns false if the stack is cut there. */

static bool add_place(struct locator *l, struct place place)
{
	if (l->depth == MAX_STACK_DEPTH)
		return false;
	l->places[l->depth++] = place;
	return true;
}

static bool maps_are_valid(const struct locator *l)
{
	return l->time >= l->maps_valid_from;
}

_inline_ const struct mapping *mapping_at(struct locator *l, uint64_t address)
{
	const address_space *space = &l->process->space;

	if (!maps_are_valid(l))
		return NULL;
	size_t at = l->last_mapping;

	if (at >= space->len || address < space->items[at].start || address >= space->items[at].end)
		at = l->last_mapping = vec_rank(space, end, address);
	return at < space->len && address >= space->items[at].start ? &space->items[at] : NULL;
}

_inline_ bool add_user_frame(struct locator *l, const struct mapping *mapping, uint64_t address)
{
	struct process *process = l->process;
	struct place place = { .image = l->unknown, .address = address };

	if (!mapping) {
		if (!maps_are_valid(l) || process->maps_forgotten)
			place.unnamed = UNNAMED_MAPS_LOST;
	} else if (mapping->image) {
		place.image = mapping->image;
		place.address += mapping->offset - mapping->start;
	} else {
		if (!process->jit) {
			process->jit = image_create(IMAGE_JIT, "[jit]");
			process->jit->jit = jit_watch_create(l->origin, process->pid,
							     process->started, &l->jit_memory);
		}
		l->last_jit_use = l->time;
		place.image = process->jit;
		jit_watch_name(place.image->jit, l->time, &place);
	}
	return add_place(l, place);
}

static uint64_t first_address(struct cursor chain)
{
	return cursor_u64(&chain);
}

static bool add_kernel_frames(struct locator *l, const struct sample_record *sample)
{
	struct cursor chain = sample->kernel_chain;
	uint64_t interrupted = cursor_u64(&chain);
	/* An imprecise interrupt can be labelled kernel, and yet have a user's address. */
	bool astray = !(sample->address >> 63) && sample->address > UINT32_MAX;

	add_place(l, astray ? (struct place){ .image = l->unknown, .address = sample->address } :
			      kernel_code_place(&l->kernel, sample->address, l->time));
	if (sample->precise && interrupted && interrupted != sample->address) {
		l->places[0].role = PLACE_BEFORE_INTERRUPT;
		add_place(l, kernel_code_place(&l->kernel, interrupted, l->time));
	}
	while (cursor_left(&chain)) {
		struct place place = kernel_code_place(&l->kernel, cursor_u64(&chain), l->time);

		place.role = PLACE_RETURN_ADDRESS;
		if (!add_place(l, place))
			return false;
	}
	return true;
}

static void add_user_leaf(struct locator *l, const struct sample_record *sample)
{
	uint64_t interrupted = first_address(sample->user_chain);

	add_user_frame(l, mapping_at(l, sample->address), sample->address);
	if (!sample->precise || interrupted == sample->address)
		return;
	if (interrupted) {
		l->places[0].role = PLACE_BEFORE_INTERRUPT;
		add_user_frame(l, mapping_at(l, interrupted), interrupted);
	} else if (sample->user.registers.size) {
		l->places[0].role = PLACE_UNCONFIRMED;
	}
}

/* Where code has no frame pointers the kernel follows garbage, which seldom points at code. */
static bool add_user_chain(struct locator *l, struct cursor chain, bool has_leaf)
{
	for (bool first = true; cursor_left(&chain); first = false) {
		uint64_t address = cursor_u64(&chain) - !first;
		const struct mapping *mapping = mapping_at(l, address);

		if (first && has_leaf)
			continue;
		if (!mapping || !add_user_frame(l, mapping, address))
			return false;
	}
	return true;
}

static bool add_unwound(struct locator *l, const struct user_state *user, bool has_leaf)
{
	if (!maps_are_valid(l))
		return false;
	l->user_frames.len = 0;
	bool whole =
		unwind(&l->unwinder, &l->process->space, user, MAX_STACK_DEPTH, &l->user_frames);

	for (size_t i = has_leaf; i < l->user_frames.len; i++) {
		const struct user_frame *frame = &l->user_frames.items[i];

		if (!frame->mapping || !add_user_frame(l, frame->mapping, frame->address))
			return false;
	}
	return whole;
}

/*
 * Until execve returns, the user's registers are those of the old program, and the maps the new
 * one's.
 */
static bool is_within_exec(struct locator *l)
{
	const struct image *core = l->kernel.core;

	if (!l->process->in_exec)
		return false;
	if (!core || !core->symtab.symbols.len)
		return l->time - l->process->started < LONGEST_EXEC;
	for (size_t i = 0; i < l->depth; i++) {
		const struct symbol *symbol =
			symtab_find(&core->symtab, l->places[i].address - core->slide);

		if (symbol && strstr(symbol->name, "execve"))
			return true;
	}
	l->process->in_exec = l->time - l->process->started < LONGEST_EXEC;
	return false;
}

static bool ends_at_root(struct locator *l)
{
	const struct place *last = &l->places[l->depth - 1];

	return unwinder_is_root(&l->unwinder, last->image, last->address);
}

static bool add_frames(struct locator *l, const struct sample_record *sample)
{
	bool in_user = sample->mode == MODE_USER;
	bool has_user_stack = sample->user.registers.size || sample->user_chain.size;

	if (sample->skidded || (!in_user && sample->mode != MODE_KERNEL)) {
		add_place(l, (struct place){ l->unknown, sample->address,
					     .unnamed = sample->skidded ? UNNAMED_SKID : NAMED });
		return !sample->skidded || !has_user_stack;
	}
	if (in_user) {
		l->process->in_exec = false;
		add_user_leaf(l, sample);
	} else if (!add_kernel_frames(l, sample) || (has_user_stack && is_within_exec(l))) {
		return false;
	}
	if (sample->user.registers.size)
		return !sample->chain_truncated && add_unwound(l, &sample->user, in_user);
	return add_user_chain(l, sample->user_chain, in_user) && !sample->chain_truncated &&
	       (!sample->chain_may_be_truncated || ends_at_root(l));
}

bool locator_locate(struct locator *l, struct process *process, const struct sample_record *sample,
		    int64_t time)
{
	l->process = process;
	l->time = time;
	l->depth = 0;
	kernel_code_catch_up(&l->kernel);
	return add_frames(l, sample);
}
