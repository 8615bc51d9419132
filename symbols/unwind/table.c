// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/table.h"

#include "symbols/elf/go_table.h"
#include "symbols/elf/plt.h"
#include "symbols/unwind/firmware.h"
#include "symbols/unwind/rule_cache.h"

/* Where the registers are in a signal frame, from its stack pointer to uc_mcontext's array. */
#define ARM64_SIGNAL_REGISTERS (128 + 176 + 8)
#define X86_64_SIGNAL_REGISTERS 40

#define MAX_EARLIER_ROWS 32
#define FRAME_POINTER_PROBES 256

struct rule_table {
	struct code_reader code;
	struct elf_file *file;
	struct rule_supplier *supplier;
	struct cfi *eh_frame;
	struct go_table go;
	struct firmware_rules firmware;
	struct rule_cache cache, without_fp;
	enum frame_pointer_use usual_frame_pointer; /* found when it is first needed */
};

static size_t read_code(const struct code_reader *code, uint64_t address, void *data, size_t size)
{
	const struct rule_table *table = container_of(code, struct rule_table, code);

	vec_for_each(segment, &table->file->segments) {
		uint64_t within = address - segment->p_vaddr;

		if ((segment->p_flags & PF_X) && within < segment->p_filesz)
			return table->supplier->read(table->supplier, segment->p_offset + within,
						     data, MIN(size, segment->p_filesz - within));
	}
	return 0;
}

struct rule_table *rule_table_create(struct elf_file *file, const struct arch *arch,
				     struct rule_supplier *supplier)
{
	struct rule_table *table = new0(struct rule_table);

	*table = (struct rule_table){ { arch, read_code, file->header.e_entry },
				      file,
				      supplier,
				      .eh_frame = cfi_from_eh_frame(file) };
	if (cfi_rule_at(table->eh_frame, arch, file->header.e_entry, &(union rule_space){}).end)
		table->code.entry_point = 0;
	if (arch->firmware)
		table->firmware = (struct firmware_rules){ &table->code, table->eh_frame, supplier,
							   firmware_entry_function(file) };
	else
		go_table_open(file, &table->go);
	elf_file_detach(file);
	return table;
}

void rule_table_destroy(struct rule_table *table)
{
	if (!table)
		return;
	cfi_destroy(table->eh_frame);
	elf_file_close(table->file);
	rule_cache_deinit(&table->cache);
	rule_cache_deinit(&table->without_fp);
	free(table);
}

struct elf_file *rule_table_file(const struct rule_table *table)
{
	return table->file;
}

/*
 * The return address is @size bytes above the stack pointer on x86, and at the stack pointer on
 * arm64.
 */
static void set_frame_size(const struct arch *arch, int32_t size, struct unwind_rule *rule)
{
	bool is_pushed = arch->return_register == arch->pc;

	rule->kind = RULE_PLAIN;
	rule->return_register = arch->return_register;
	rule->cfa = (struct register_move){ .base = arch->sp,
					    .offset = size + (is_pushed ? arch->word_size : 0) };
	if (is_pushed || size)
		rule_add_move(rule, (struct register_move){ arch->return_register, arch->sp, true,
							    is_pushed ? size : 0 });
}

/* Go's DWARF has the same frame sizes, but does not say where the stack is switched. */
static bool go_rule(const struct rule_table *table, uint64_t address, bool is_caller,
		    struct unwind_rule *rule)
{
	const struct arch *arch = table->code.arch;
	struct go_frame frame;

	if (!go_table_frame_at(&table->go, address, &frame))
		return false;
	const char *name = starts_with(frame.function, "runtime.") ?: "";
	/* A signal handler makes the interrupted code seem to call these. */
	bool is_injected = streq(name, "asyncPreempt") || streq(name, "sigpanic") ||
			   streq(name, "sigpanic0");

	rule->changes_goroutine = streq(name, "schedule");
	/* After mcall the thread works for the scheduler, and no longer for a goroutine. */
	if ((frame.flags & GO_TOP_FRAME) || (streq(name, "mcall") && is_caller)) {
		rule->kind = RULE_ROOT;
	} else if (streq(name, "cgocallback") || (is_injected && arch == &arch_arm64)) {
		rule->kind = RULE_OTHER_STACK;
	} else if (!(frame.flags & GO_WRITES_SP)) {
		set_frame_size(arch, frame.size, rule);
		rule->signal = is_injected;
	} else if (streq(name, "morestack")) {
		rule->kind = RULE_GO_MORE_STACK;
	} else if (!derive_rule_from_return(&table->code, address + is_caller, is_caller, rule)) {
		rule->kind = streq(name, "systemstack") || streq(name, "asmcgocall") ?
				     RULE_GO_SYSTEM_STACK :
				     RULE_OTHER_STACK;
	}
	return true;
}

static bool code_is(const struct rule_table *table, uint64_t address, const char *code, size_t len)
{
	char found[16];

	return read_code(&table->code, address, found, len) == len && memcmp(found, code, len) == 0;
}

/*
 * A signal handler returns to an rt_sigreturn system call. musl's and arm64's have no unwind table.
 */
static bool signal_return_rule(const struct rule_table *table, uint64_t address,
			       struct unwind_rule *rule)
{
	static const char arm64_code[] = "\x68\x11\x80\xd2\x01\x00\x00\xd4";
	static const char x86_64_code[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
	/* Each register's position in x86-64's array. */
	static const uint8_t x86_64_order[] = { 13, 12, 14, 11, 9, 8, 10, 15, 0,
						1,  2,	3,  4,	5, 6, 7,  16 };
	const struct arch *arch = table->code.arch;
	bool is_arm64 = arch == &arch_arm64;

	if (is_arm64 ? !code_is(table, address, arm64_code, 8) &&
			       !code_is(table, address - 4, arm64_code, 8) :
		       arch != &arch_x86_64 || !code_is(table, address, x86_64_code, 9))
		return false;
	*rule = (struct unwind_rule){ RULE_PLAIN, .signal = true, .is_trampoline = true,
				      .return_register = arch->pc, .cfa.base = arch->sp };
	for (uint8_t i = 0; i < arch->nr_registers; i++)
		rule_add_move(rule,
			      (struct register_move){ i, arch->sp, true,
						      is_arm64 ? ARM64_SIGNAL_REGISTERS + 8 * i :
								 X86_64_SIGNAL_REGISTERS +
									 8 * x86_64_order[i] });
	return true;
}

/* lld and mold write no table for the PLT, nor does anyone on arm64. */
static bool is_plt_jump(const struct rule_table *table, uint64_t address)
{
	const struct elf_section *section = elf_code_section_at(table->file, address);

	if (!section || !is_plt_section(section))
		return false;
	uint64_t within = address - section->header.sh_addr;

	/* The resolver's stub comes first, and pushes. So does the second half of an x86 entry. */
	if (table->code.arch == &arch_arm64)
		return within >= 32 || !streq(section->name, ".plt");
	if (within < 16 && streq(section->name, ".plt"))
		return false;
	return within % 16 <= 6 || code_is(table, address, "\xff\x25", 2);
}

/*
 * A return address at the first byte of a function was not pushed by a call, unless the function
 * before ends with one. It is a signal's trampoline, or the end of a stack from makecontext().
 */
static bool trampoline_rule(const struct rule_table *table, uint64_t return_address,
			    union rule_space *ret)
{
	union rule_space there;

	if (cfi_rule_at(table->eh_frame, table->code.arch, return_address, &there).start !=
		    return_address ||
	    (!there.rule.signal && code_follows_call(&table->code, return_address)))
		return false;
	*ret = there;
	ret->rule.kind = there.rule.signal ? there.rule.kind : RULE_ROOT;
	ret->rule.is_trampoline = true;
	return true;
}

static void derive(struct rule_table *table, uint64_t address, bool is_caller,
		   struct unwind_rule *rule)
{
	table->supplier->derived = true;
	if (!table->supplier->incomplete)
		derive_rule(&table->code, address, is_caller, rule);
}

static void compute_rule(struct rule_table *table, uint64_t address, bool is_caller,
			 union rule_space *ret)
{
	const struct arch *arch = table->code.arch;
	struct unwind_rule *rule = &ret->rule;

	if (go_rule(table, address, is_caller, rule))
		return;
	struct cfi_range range = cfi_rule_at(table->eh_frame, arch, address, ret);

	if (is_caller && range.end <= address + 1 && trampoline_rule(table, address + 1, ret))
		return;
	if (range.end ||
	    cfi_rule_at(table->supplier->debug_frame(table->supplier), arch, address, ret).end)
		rule->is_trampoline = rule->signal;
	else if (is_plt_jump(table, address))
		set_frame_size(arch, 0, rule);
	else if (!signal_return_rule(table, address + is_caller, rule))
		derive(table, address + is_caller, is_caller, rule);
}

static enum frame_pointer_use frame_pointer_use(const struct rule_table *table,
						const struct unwind_rule *rule)
{
	const struct arch *arch = table->code.arch;
	bool is_pushed = arch->return_register == arch->pc, is_saved = false;

	if (rule->kind != RULE_PLAIN && rule->kind != RULE_EXPRESSION)
		return FRAME_POINTER_UNKNOWN;
	/* The x86 walk takes the word above the frame pointer for the return address. */
	if (rule->cfa.base == arch->fp)
		return !is_pushed || rule->kind != RULE_PLAIN || rule->cfa.load ||
				       rule->cfa.offset == 2 * arch->word_size ?
			       FRAME_POINTER_KEPT :
			       FRAME_POINTER_REUSED;
	if (rule->is_trampoline ||
	    (rule->kind == RULE_PLAIN && rule->cfa.base == arch->sp && !rule->cfa.load &&
	     rule->cfa.offset <= (is_pushed ? arch->word_size : 0)))
		return FRAME_POINTER_UNTOUCHED;
	for (size_t i = 0; i < rule->nr_moves; i++)
		is_saved |= rule->moves[i].target == arch->fp;
	/*
	 * Only DWARF for x86 would have used the register as its base, if it held a frame pointer.
	 */
	if (table->go.count || (is_saved && (rule->is_derived || !is_pushed)))
		return FRAME_POINTER_KEPT;
	return is_saved ? FRAME_POINTER_REUSED : FRAME_POINTER_UNTOUCHED;
}

/* No file says how it was compiled, so this takes a vote at evenly spaced addresses. */
static enum frame_pointer_use usual_frame_pointer_use(const struct rule_table *table)
{
	uint64_t start = 0, size = 0;
	int lead = 0;

	vec_for_each(segment, &table->file->segments) {
		if ((segment->p_flags & PF_X) && segment->p_filesz > size) {
			start = segment->p_vaddr;
			size = segment->p_filesz;
		}
	}
	for (uint64_t i = 0; i < FRAME_POINTER_PROBES; i++) {
		union rule_space space;

		cfi_rule_at(table->eh_frame, table->code.arch,
			    start + i * size / FRAME_POINTER_PROBES, &space);
		enum frame_pointer_use use = frame_pointer_use(table, &space.rule);

		lead += (use == FRAME_POINTER_KEPT) - (use == FRAME_POINTER_REUSED);
	}
	return lead < 0 ? FRAME_POINTER_REUSED : FRAME_POINTER_KEPT;
}

bool rule_table_omits_frame_pointers(struct rule_table *table)
{
	if (table->usual_frame_pointer == FRAME_POINTER_UNKNOWN)
		table->usual_frame_pointer = usual_frame_pointer_use(table);
	return table->usual_frame_pointer == FRAME_POINTER_REUSED;
}

/* Nearly all rules only restore registers that the prologue saved, which is quicker to do. */
static void find_saved_size(const struct arch *arch, struct unwind_rule *rule)
{
	int32_t lowest = 0;
	uint8_t kept = 0;
	bool saves_return_address = false;

	if (rule->kind != RULE_PLAIN || rule->signal || rule->cfa.load || arch->word_size != 8)
		return;
	for (uint8_t i = 0; i < rule->nr_moves; i++) {
		struct register_move move = rule->moves[i];

		/* The stack pointer becomes the CFA anyway. */
		if (move.target != arch->sp || move.base != BASE_CFA || move.load || move.offset)
			rule->moves[kept++] = move;
	}
	rule->nr_moves = kept;
	for (const struct register_move *move = rule->moves; move < rule->moves + kept; move++) {
		if (move->base != BASE_CFA || !move->load || move->offset > -8 ||
		    move->offset < -UINT16_MAX)
			return;
		lowest = MIN(lowest, move->offset);
		saves_return_address |= move->target == rule->return_register;
	}
	rule->saved_size = saves_return_address ? -lowest : 0;
}

static __attribute__((noinline)) const struct unwind_rule *add_rule(struct rule_table *table,
								    uint64_t offset, bool is_caller)
{
	union rule_space space = { .bytes = {} };
	uint64_t address;

	if (table->firmware.code)
		firmware_rule_at(&table->firmware, offset, is_caller, &space);
	else if (elf_offset_to_address(&table->file->segments, offset, &address))
		compute_rule(table, address, is_caller, &space);
	if (table->supplier->incomplete)
		return NULL;
	find_saved_size(table->code.arch, &space.rule);
	space.rule.frame_pointer = frame_pointer_use(table, &space.rule);
	return rule_cache_add(&table->cache, offset, is_caller, &space.rule);
}

const struct unwind_rule *rule_table_find(struct rule_table *table, uint64_t offset, bool is_caller)
{
	return rule_cache_find(&table->cache, offset, is_caller) ?:
								   add_rule(table, offset, is_caller);
}

/* The table shows where the function has no frame yet, so the instructions are read from there. */
static void derive_without_fp(struct rule_table *table, uint64_t address, bool is_caller,
			      union rule_space *ret)
{
	const struct arch *arch = table->code.arch;
	struct cfi_range row = { .start = address + 1 };
	union rule_space earlier;

	table->supplier->derived = true;
	for (int i = 0; i < MAX_EARLIER_ROWS && !ret->rule.kind; i++) {
		row = cfi_rule_at(table->eh_frame, arch, row.start - 1, &earlier);
		if (!row.start)
			return;
		if (earlier.rule.kind == RULE_PLAIN && earlier.rule.cfa.base == arch->sp &&
		    earlier.rule.cfa.offset ==
			    (arch->return_register == arch->pc ? arch->word_size : 0))
			derive_rule_from_start(&table->code, row.start, address + is_caller,
					       is_caller, &ret->rule);
	}
}

const struct unwind_rule *rule_table_find_without_fp(struct rule_table *table, uint64_t offset,
						     bool is_caller)
{
	const struct unwind_rule *known = rule_cache_find(&table->without_fp, offset, is_caller);
	union rule_space space = { .bytes = {} };
	uint64_t address;

	if (known)
		return known;
	if (elf_offset_to_address(&table->file->segments, offset, &address))
		derive_without_fp(table, address, is_caller, &space);
	if (table->supplier->incomplete)
		return NULL;
	find_saved_size(table->code.arch, &space.rule);
	return rule_cache_add(&table->without_fp, offset, is_caller, &space.rule);
}

bool rule_table_follows_call(struct rule_table *table, uint64_t offset)
{
	uint64_t address;

	return elf_offset_to_address(&table->file->segments, offset - 1, &address) &&
	       code_follows_call(&table->code, address + 1);
}
