// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/derive.h"

#include "base/hash_table.h"
#include "symbols/unwind/instruction.h"

/* These bound the work for one address, as the code is anyone's. */
#define MAX_INSTRUCTIONS 6000
#define MAX_PENDING_BRANCHES 48
#define MAX_SLOTS 24
#define MAX_OFFSET (1 << 28)
#define LONGEST_PROLOGUE_SEARCH KIB
#define MAX_PROLOGUES 8
/* The code at a program's entry point, up to its last call. */
#define ENTRY_CODE_SIZE 96
/* How many instructions may come before a prologue's first push, or before a thread's exit. */
#define FEW_INSTRUCTIONS 6

/*
 * A value in terms of the registers where the walk started: base + offset or, with `load`, the word
 * at that address. The base is NO_REGISTER if the value is unknown.
 */
struct value {
	uint8_t base;
	bool load;
	int32_t offset;
};

static const struct value unknown = { .base = NO_REGISTER };

/* One path through the code. */
struct path {
	uint64_t address;
	struct value registers[MAX_REGISTERS];
	/* Once the stack pointer has been loaded from memory, BASE_CFA stands for this value. */
	struct value loaded_sp;
	struct value sp_at_call; /* the highest at any call */
	bool after_call, made_call;
	size_t nr_slots;
	struct slot {
		struct value address, value;
	} slots[MAX_SLOTS]; /* what the path has stored */
};

struct walk {
	const struct code_reader *code;
	uint64_t lowest, highest; /* paths that leave this range are dropped */
	VEC(struct path) pending;
	HASH_TABLE(struct { uint64_t key; }) visited;
};

static void walk_deinit(struct walk *walk)
{
	vec_deinit(&walk->pending);
	hash_deinit(&walk->visited);
}

static bool decode_at(const struct code_reader *code, uint64_t address, struct instruction *ret)
{
	uint8_t bytes[LONGEST_INSTRUCTION];
	size_t size = code->read(code, address, bytes, sizeof(bytes));

	return instruction_decode(code->arch, cursor_over(bytes, size), address, ret);
}

static size_t alignment_of(const struct code_reader *code)
{
	return code->arch == &arch_arm64 ? 4 : 1;
}

/* Whether @test holds for some instruction that ends at @address. On x86 there can be several. */
static bool follows(const struct code_reader *code, uint64_t address,
		    bool (*test)(const struct instruction *))
{
	size_t step = alignment_of(code), longest = step == 1 ? 11 : step;
	struct instruction before;

	for (size_t size = step; size <= longest; size += step) {
		if (decode_at(code, address - size, &before) && before.size == size &&
		    test(&before))
			return true;
	}
	return false;
}

static bool is_call(const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL;
}

bool code_follows_call(const struct code_reader *code, uint64_t address)
{
	return follows(code, address, is_call);
}

static bool can_end_function(const struct instruction *instruction)
{
	return instruction->is_padding ||
	       (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_BRANCH);
}

static bool grows_stack(const struct arch *arch, const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->nr_effects; i++) {
		const struct effect *effect = &instruction->effects[i];

		/* A push of anything else is more likely an argument for a call. */
		if (effect->kind == EFFECT_STORE &&
		    (effect->reg >= arch->nr_registers ||
		     !((arch->preserved | BIT(arch->return_register)) & BIT(effect->reg))))
			return false;
		if (effect->kind == EFFECT_ADD && effect->reg == arch->sp)
			return effect->base == arch->sp && effect->offset < 0;
	}
	return false;
}

/* Whether a function seems to start at @address, and to set up a frame. */
static bool is_prologue(const struct code_reader *code, uint64_t address)
{
	int patience = address % 16 == 0 ? FEW_INSTRUCTIONS : 1;
	struct instruction instruction;

	for (uint64_t at = address; patience-- && decode_at(code, at, &instruction);
	     at += instruction.size) {
		if (instruction.flow != FLOW_NEXT || instruction.is_padding)
			return false;
		if (grows_stack(code->arch, &instruction))
			return follows(code, address, can_end_function);
	}
	return false;
}

static bool is_same(struct value a, struct value b)
{
	return a.base != NO_REGISTER && a.base == b.base && a.load == b.load &&
	       a.offset == b.offset;
}

/* Whether it is a register plus a constant. */
static bool is_sum(struct value value)
{
	return value.base != NO_REGISTER && !value.load;
}

static struct value value_of(const struct path *path, uint8_t reg, int32_t offset)
{
	struct value value = reg == NO_REGISTER ? unknown : path->registers[reg];

	if (!offset)
		return value;
	if (!is_sum(value) || llabs((int64_t)value.offset + offset) > MAX_OFFSET)
		return unknown;
	value.offset += offset;
	return value;
}

static struct slot *find_slot(struct path *path, struct value address)
{
	for (size_t i = 0; i < path->nr_slots; i++) {
		if (is_same(path->slots[i].address, address))
			return &path->slots[i];
	}
	return NULL;
}

static struct value load(struct path *path, struct value address)
{
	const struct slot *slot = find_slot(path, address);

	if (slot)
		return slot->value;
	return is_sum(address) ? (struct value){ address.base, true, address.offset } : unknown;
}

/* Only stores to the stack matter. Those that do not fit are of locals, as saves come first. */
static void store(const struct arch *arch, struct path *path, struct value address,
		  struct value value)
{
	struct slot *slot = find_slot(path, address);

	if (!slot && is_sum(address) && path->nr_slots < MAX_SLOTS &&
	    (address.base == arch->sp || address.base == arch->fp ||
	     address.base == path->registers[arch->sp].base))
		slot = &path->slots[path->nr_slots++];
	if (slot)
		*slot = (struct slot){ address, value };
}

static void apply(const struct arch *arch, struct path *path, const struct effect *effect)
{
	struct value sum = value_of(path, effect->base, effect->offset),
		     *sp = &path->registers[arch->sp];

	if (effect->kind == EFFECT_STORE)
		store(arch, path, sum, value_of(path, effect->reg, 0));
	else
		path->registers[effect->reg] = effect->kind == EFFECT_LOAD ? load(path, sum) : sum;
	if (sp->load && path->loaded_sp.base == NO_REGISTER) {
		path->loaded_sp = *sp;
		*sp = (struct value){ .base = BASE_CFA };
	}
}

static void apply_call(const struct arch *arch, struct path *path)
{
	struct value sp = path->registers[arch->sp];

	for (int i = 0; i < arch->nr_registers; i++) {
		if (i != arch->sp && !(arch->preserved & BIT(i)))
			path->registers[i] = unknown;
	}
	if (sp.base != path->sp_at_call.base || sp.offset > path->sp_at_call.offset)
		path->sp_at_call = sp;
	path->after_call = true;
}

static struct path *walk_start(struct walk *walk, uint64_t address)
{
	struct path *path =
		vec_push(&walk->pending,
			 { .address = address, .loaded_sp = unknown, .sp_at_call = unknown });

	for (uint8_t i = 0; i < MAX_REGISTERS; i++)
		path->registers[i] = (struct value){ .base = i };
	return path;
}

/*
 * Returns a path that has not been followed to its end, and the instruction that it has come to, or
 * NULL if there is none. Each instruction is visited once. The caller must then call
 * walk_advance().
 */
static struct path *walk_next(struct walk *walk, struct instruction *ret)
{
	for (; walk->pending.len && walk->visited.len < MAX_INSTRUCTIONS; walk->pending.len--) {
		struct path *path = vec_last(&walk->pending);
		size_t known = walk->visited.len;

		if (path->address >= walk->lowest && path->address <= walk->highest &&
		    hash_intern(&walk->visited, path->address) == known &&
		    decode_at(walk->code, path->address, ret))
			return path;
	}
	return NULL;
}

static void walk_advance(struct walk *walk, const struct instruction *instruction)
{
	const struct arch *arch = walk->code->arch;
	struct path *path = vec_last(&walk->pending);
	uint64_t next = path->address + instruction->size;

	for (size_t i = 0; i < instruction->nr_effects; i++)
		apply(arch, path, &instruction->effects[i]);
	path->after_call = false;
	path->address = instruction->flow == FLOW_JUMP ? instruction->target : next;
	if (instruction->flow == FLOW_CALL) {
		/* The call may never return, so try the paths with fewer calls first. */
		struct path later = walk->pending.items[--walk->pending.len];

		apply_call(arch, &later);
		later.made_call = true;
		vec_insert(&walk->pending, 0, later);
	} else if (instruction->flow == FLOW_RETURN || instruction->flow == FLOW_STOP) {
		walk->pending.len--;
	} else if (instruction->flow == FLOW_BRANCH && walk->pending.len < MAX_PENDING_BRANCHES) {
		struct path other = *path;

		path->address = instruction->target;
		vec_push(&walk->pending, other);
	}
}

static void begin_rule(const struct arch *arch, struct unwind_rule *rule)
{
	rule->kind = RULE_PLAIN;
	rule->is_derived = true;
	rule->return_register = arch->return_register;
}

static struct register_move move_of(uint8_t target, struct value value)
{
	return (struct register_move){ target, value.base, value.load, value.offset };
}

/* @path has come to a return. */
static bool rule_from_return(const struct arch *arch, struct path *path, struct unwind_rule *ret)
{
	struct value sp = path->registers[arch->sp];
	bool is_pushed = arch->return_register == arch->pc;
	struct value return_address = is_pushed ? load(path, sp) :
						  path->registers[arch->return_register];

	if (!is_sum(sp) || return_address.base == NO_REGISTER)
		return false;
	/*
	 * A function that calls has a frame. So a return from the same depth belongs to the next
	 * function, and the call was one that never returns.
	 */
	if (sp.base == path->sp_at_call.base && sp.offset <= path->sp_at_call.offset)
		return false;
	if ((sp.base == arch->sp && sp.offset < 0) || (sp.base == BASE_CFA && path->made_call))
		return false;
	sp.offset += is_pushed ? arch->word_size : 0;
	begin_rule(arch, ret);
	ret->cfa = move_of(0, path->loaded_sp.base == NO_REGISTER ? sp : path->loaded_sp);
	rule_add_move(ret, move_of(arch->sp, sp));
	rule_add_move(ret, move_of(arch->return_register, return_address));
	for (uint8_t i = 0; i < arch->nr_registers; i++) {
		struct value value = path->registers[i];

		if ((arch->preserved & BIT(i)) && value.base != NO_REGISTER &&
		    !is_same(value, (struct value){ .base = i }))
			rule_add_move(ret, move_of(i, value));
	}
	return true;
}

bool derive_rule_from_return(const struct code_reader *code, uint64_t address, bool is_caller,
			     struct unwind_rule *ret)
{
	_cleanup_(walk_deinit) struct walk walk = { code, .highest = UINT64_MAX };
	struct path *path = walk_start(&walk, address);
	struct instruction instruction;

	if (is_caller)
		apply_call(code->arch, path);
	for (; (path = walk_next(&walk, &instruction)); walk_advance(&walk, &instruction)) {
		if (instruction.flow == FLOW_RETURN && rule_from_return(code->arch, path, ret))
			return true;
	}
	return false;
}

static bool is_on_stack(const struct arch *arch, struct value value)
{
	return value.base == arch->sp && !value.load;
}

/* Adds a move for @reg if @path saved it. Returns whether its value at the start can be found. */
static bool add_saved(const struct arch *arch, const struct path *path, uint8_t reg, int32_t cfa,
		      struct unwind_rule *ret)
{
	struct value original = { .base = reg };

	for (const struct slot *slot = path->slots; slot < path->slots + path->nr_slots; slot++) {
		if (is_on_stack(arch, slot->address) && is_same(slot->value, original)) {
			rule_add_move(ret, (struct register_move){ reg, BASE_CFA, true,
								   slot->address.offset - cfa });
			return true;
		}
	}
	return is_same(path->registers[reg], original);
}

/* @path started at the function's first instruction. */
static bool rule_from_prologue(const struct arch *arch, const struct path *path, bool is_caller,
			       struct unwind_rule *ret)
{
	bool is_pushed = arch->return_register == arch->pc;
	int32_t cfa = is_pushed ? arch->word_size : 0;
	uint8_t base = is_on_stack(arch, path->registers[arch->sp]) ? arch->sp : arch->fp;
	int32_t size = cfa - path->registers[base].offset;

	/* The 64-bit ABIs align the stack at each call. */
	if (!is_on_stack(arch, path->registers[base]) || size < cfa ||
	    (is_caller && base == arch->sp && arch->word_size == 8 && size % 16))
		return false;
	if (is_pushed)
		rule_add_move(ret, (struct register_move){ arch->pc, BASE_CFA, true, -cfa });
	else if (!add_saved(arch, path, arch->return_register, cfa, ret))
		return false;
	begin_rule(arch, ret);
	ret->cfa = (struct register_move){ .base = base, .offset = size };
	for (uint8_t i = 0; i < arch->nr_registers; i++) {
		if (arch->preserved & BIT(i))
			add_saved(arch, path, i, cfa, ret);
	}
	return true;
}

/* A call that never returns is followed by the next function, or by padding before that. */
static bool may_be_next_function(const struct code_reader *code, const struct path *path,
				 const struct instruction *instruction, bool is_caller)
{
	/* Two frames that are taken for one are misaligned at a call, so that check decides. */
	bool is_checked = is_caller && code->arch == &arch_x86_64;

	return path->after_call &&
	       (instruction->is_padding || (!is_checked && path->address % 16 == 0) ||
		is_prologue(code, path->address));
}

bool derive_rule_from_start(const struct code_reader *code, uint64_t start, uint64_t address,
			    bool is_caller, struct unwind_rule *ret)
{
	_cleanup_(walk_deinit) struct walk walk = { code, .lowest = start, .highest = address };
	struct instruction instruction;

	walk_start(&walk, start);
	for (struct path *path; (path = walk_next(&walk, &instruction));
	     walk_advance(&walk, &instruction)) {
		if (may_be_next_function(code, path, &instruction, is_caller))
			instruction.flow = FLOW_STOP;
		else if (is_caller ? is_call(&instruction) &&
					     path->address + instruction.size == address :
				     path->address == address)
			return rule_from_prologue(code->arch, path, is_caller, ret);
	}
	return false;
}

/* The second half of a prologue can look like a whole one, so the farthest that leads here wins. */
static bool derive_from_prologue(const struct code_reader *code, uint64_t address, bool is_caller,
				 struct unwind_rule *ret)
{
	uint64_t starts[MAX_PROLOGUES];
	size_t count = 0, step = alignment_of(code);

	for (size_t back = is_caller ? step : 0;
	     back <= LONGEST_PROLOGUE_SEARCH && count < MAX_PROLOGUES; back += step) {
		if (is_prologue(code, address - back))
			starts[count++] = address - back;
	}
	while (count--) {
		if (derive_rule_from_start(code, starts[count], address, is_caller, ret))
			return true;
	}
	return false;
}

/* A new thread's first code calls the thread's function, and then makes the system call to exit. */
static bool starts_thread(const struct code_reader *code, uint64_t return_address)
{
	struct instruction instruction;
	uint64_t at = return_address;

	for (int i = 0; i < FEW_INSTRUCTIONS && decode_at(code, at, &instruction) &&
			instruction.flow == FLOW_NEXT && !instruction.is_padding;
	     i++) {
		if (instruction.is_system_call)
			return true;
		at += instruction.size;
	}
	return false;
}

/* Whether the code runs straight from the entry point to @address. */
static bool starts_program(const struct code_reader *code, uint64_t address)
{
	struct instruction instruction;
	uint64_t at = code->entry_point;

	if (!at || address - at >= ENTRY_CODE_SIZE)
		return false;
	while (at < address && decode_at(code, at, &instruction) &&
	       (instruction.flow == FLOW_NEXT || is_call(&instruction)))
		at += instruction.size;
	return at == address;
}

bool derive_rule(const struct code_reader *code, uint64_t address, bool is_caller,
		 struct unwind_rule *ret)
{
	if (derive_rule_from_return(code, address, is_caller, ret))
		return true;
	if (!starts_program(code, address) && derive_from_prologue(code, address, is_caller, ret))
		return true;
	if (starts_program(code, address) || (is_caller && starts_thread(code, address)))
		ret->kind = RULE_ROOT;
	return ret->kind == RULE_ROOT;
}
