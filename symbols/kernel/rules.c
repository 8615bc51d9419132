// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/rules.h"

#include "symbols/kernel/saved_registers.h"

#define WORD ((int32_t)sizeof(uint64_t))
#define ORC_SP 5
#define ORC_RENUMBERED_SP 3

/* DWARF's numbers. */
enum {
	AX,
	DX,
	CX,
	BX,
	SI,
	DI,
	BP,
	SP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	IP
};

/* What an entry's offsets are added to. The first values are registers. */
enum {
	BASE_NONE = IP + 1,
	BASE_CALLER_SP,
	BASE_WORD_AT_BP, /* the word at bp plus the offset */
	BASE_WORD_AT_SP, /* the word at sp, plus the offset */
};

enum frame_type {
	FRAME_UNKNOWN,
	FRAME_LAST,
	FRAME_CALL,
	FRAME_REGISTERS,	 /* a struct pt_regs */
	FRAME_HARDWARE_REGISTERS /* only the end of one, which the CPU has pushed */
};

struct orc_entry {
	int16_t sp_offset, bp_offset;
	uint8_t sp_base, bp_base;
	enum frame_type type;
	bool signal;
};

void kernel_rules_destroy(struct kernel_rules *rules)
{
	if (!rules)
		return;
	vec_deinit(&rules->addresses);
	vec_deinit(&rules->entries);
	vec_deinit(&rules->code);
	rule_cache_deinit(&rules->cache);
	free(rules);
}

bool orc_registers_are_renumbered(struct cursor entries)
{
	size_t uses[16] = {};

	while (cursor_left(&entries))
		uses[cursor_uint(&entries, ORC_ENTRY_SIZE) >> 32 & 0xf]++;
	return uses[ORC_RENUMBERED_SP] > uses[ORC_SP];
}

static uint8_t decode_base(const struct orc_format *format, unsigned int number)
{
	static const uint8_t bases[2][11] = {
		{ BASE_NONE, BASE_CALLER_SP, DX, DI, BP, SP, R10, R13, BASE_WORD_AT_BP,
		  BASE_WORD_AT_SP, BASE_NONE },
		{ BASE_NONE, AX, DX, SP, BP, DI, R10, R13, BASE_CALLER_SP, BASE_WORD_AT_SP,
		  BASE_WORD_AT_BP },
	};

	return number < ARRAY_SIZE(*bases) ? bases[format->has_renumbered_registers][number] :
					     BASE_NONE;
}

static struct orc_entry decode_entry(const struct orc_format *format, struct cursor c)
{
	struct orc_entry entry = { .sp_offset = (int16_t)cursor_u16(&c) };

	entry.bp_offset = (int16_t)cursor_u16(&c);
	uint8_t bases = cursor_u8(&c), flags = cursor_u8(&c);

	entry.sp_base = decode_base(format, bases & 0xf);
	entry.bp_base = decode_base(format, bases >> 4);
	entry.signal = format->signal_bit && (flags & BIT(format->signal_bit));
	if (format->type_bits == 3)
		entry.type = flags & 7;
	else if (entry.sp_base == BASE_NONE)
		entry.type = flags & BIT(format->end_bit) ? FRAME_LAST : FRAME_UNKNOWN;
	else
		entry.type = FRAME_CALL + (flags & 3);
	return entry;
}

/* The last entry that starts at or before @address. */
static struct orc_entry find_entry(const struct kernel_rules *rules, uint64_t address)
{
	size_t low = 0, high = rules->addresses.len / ORC_ADDRESS_SIZE;

	while (low < high) {
		size_t middle = low + (high - low) / 2, at = middle * ORC_ADDRESS_SIZE;
		struct cursor c = cursor_at(buffer_cursor(&rules->addresses), at);

		if (rules->addresses_at + at + (int32_t)cursor_u32(&c) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? decode_entry(&rules->format, cursor_at(buffer_cursor(&rules->entries),
							    (low - 1) * ORC_ENTRY_SIZE)) :
		     (struct orc_entry){};
}

static void load_from_cfa(struct unwind_rule *rule, uint8_t target, int32_t offset)
{
	rule_add_move(rule, (struct register_move){ target, BASE_CFA, true, offset });
}

/* The struct pt_regs is at @offset from the CFA. Only its words from @first on are there. */
static void restore_registers(struct unwind_rule *rule, int32_t offset, size_t first)
{
	static const uint8_t order[] = { R15, R14, R13, R12, BP, BX, R11, R10,
					 R9,  R8,  AX,	CX,  DX, SI, DI };

	for (size_t i = first; i < ARRAY_SIZE(order); i++)
		load_from_cfa(rule, order[i], offset + WORD * (int32_t)i);
	load_from_cfa(rule, IP, offset + WORD * X86_SAVED_IP);
	load_from_cfa(rule, SP, offset + WORD * X86_SAVED_SP);
	rule->signal = true;
}

static void return_to_caller(struct unwind_rule *rule, int32_t offset)
{
	load_from_cfa(rule, IP, offset - WORD);
	rule_add_move(rule, (struct register_move){ SP, BASE_CFA, false, offset });
}

static void orc_rule(struct orc_entry entry, bool is_caller, struct unwind_rule *rule)
{
	int32_t offset = entry.sp_base == BASE_WORD_AT_SP ? entry.sp_offset : 0;

	/* Older tables also mark the first and last instructions of a system call as the last
	 * frame. */
	if (entry.type == FRAME_LAST && is_caller)
		rule->kind = RULE_ROOT;
	if (entry.type < FRAME_CALL || entry.type > FRAME_HARDWARE_REGISTERS)
		return;
	if (entry.sp_base == BASE_WORD_AT_SP)
		rule->cfa = (struct register_move){ .base = SP, .load = true };
	else if (entry.sp_base == BASE_WORD_AT_BP)
		rule->cfa = (struct register_move){ .base = BP,
						    .load = true,
						    .offset = entry.sp_offset };
	/* The table does not say where a callee has saved any other register. */
	else if (entry.sp_base == SP || entry.sp_base == BP || (entry.sp_base < IP && !is_caller))
		rule->cfa =
			(struct register_move){ .base = entry.sp_base, .offset = entry.sp_offset };
	else
		return;
	rule->kind = RULE_PLAIN;
	rule->signal = entry.signal;
	if (entry.type == FRAME_CALL)
		return_to_caller(rule, offset);
	else if (entry.type == FRAME_REGISTERS)
		restore_registers(rule, offset, 0);
	else
		restore_registers(rule, offset - WORD * X86_SAVED_IP, X86_SAVED_IP);
	if (entry.bp_base == BASE_CALLER_SP)
		load_from_cfa(rule, BP, offset + entry.bp_offset);
	else if (entry.bp_base == BP)
		rule_add_move(rule, (struct register_move){ BP, BP, true, entry.bp_offset });
}

static size_t read_code(const struct code_reader *reader, uint64_t address, void *data, size_t size)
{
	const struct kernel_rules *rules = container_of(reader, struct kernel_rules, reader);
	struct cursor c = cursor_at(buffer_cursor(&rules->code), address - rules->start);

	size = MIN(size, cursor_left(&c));
	if (size)
		memcpy(data, c.data + c.at, size);
	return size;
}

static const struct code_reader *code_of(struct kernel_rules *rules)
{
	rules->reader = (struct code_reader){ &arch_x86_64, read_code, 0 };
	return &rules->reader;
}

/* Where a kernel thread starts, and where a CPU's idle task does. */
static bool starts_a_task(const struct kernel_rules *rules, uint64_t address)
{
	static const char *const names[] = { "ret_from_fork", "secondary_startup_64",
					     "common_startup_64", "cpu_bringup_and_idle" };
	const struct symbol *symbol = rules->symtab ? symtab_find(rules->symtab, address) : NULL;

	array_for_each(name, names) {
		if (symbol && symbol->name && starts_with(symbol->name, *name))
			return true;
	}
	return false;
}

/* Every function that makes a call has a frame. The one that was interrupted may not. */
static void frame_pointer_rule(struct kernel_rules *rules, uint64_t address, bool is_caller,
			       struct unwind_rule *rule)
{
	bool is_entry = address >= rules->entry_start && address < rules->entry_end;

	if (!is_caller) {
		if (!is_entry)
			derive_rule(code_of(rules), address, false, rule);
	} else if (starts_a_task(rules, address)) {
		rule->kind = RULE_ROOT;
	} else if (is_entry) {
		rule->kind = RULE_PLAIN;
		rule->cfa.base = SP;
		restore_registers(rule, 0, 0);
	} else {
		rule->kind = RULE_PLAIN;
		rule->is_derived = true;
		rule->cfa = (struct register_move){ .base = BP, .offset = 2 * WORD };
		return_to_caller(rule, 0);
		load_from_cfa(rule, BP, -2 * WORD);
	}
}

const struct unwind_rule *kernel_rules_find(struct kernel_rules *rules, uint64_t address,
					    bool is_caller)
{
	const struct unwind_rule *known = rule_cache_find(&rules->cache, address, is_caller);
	union rule_space space = { .bytes = {} };

	if (known)
		return known;
	if (rules->code.len)
		frame_pointer_rule(rules, address, is_caller, &space.rule);
	else
		orc_rule(find_entry(rules, address), is_caller, &space.rule);
	space.rule.return_register = IP;
	return rule_cache_add(&rules->cache, address, is_caller, &space.rule);
}

bool kernel_rules_follows_call(struct kernel_rules *rules, uint64_t address)
{
	return code_follows_call(code_of(rules), address);
}
