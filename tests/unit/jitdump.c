// SPDX-License-Identifier: GPL-2.0-or-later
/* Parsing jitdump files, and the unwind rules of generated code. */
#include <elf.h>

#include "symbols/jit/dump.h"
#include "symbols/jit/rule.h"
#include "tests/unit/support.h"

#define PID 7
#define V8 0xdeadbeef

/* A file that is being written, and what has been parsed of it. */
struct file {
	buffer bytes;
	bool big_endian;
	size_t record, parsed;
	_Atomic uint64_t memory;
	struct jitdump dump;
};

static void file_deinit(struct file *f)
{
	jitdump_deinit(&f->dump);
	vec_deinit(&f->bytes);
	assert_int_equal(f->memory, 0);
}

static void set(struct file *f, size_t at, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		f->bytes.items[at + (f->big_endian ? size - 1 - i : i)] = (char)(value >> 8 * i);
}

/* The size of the current record follows what is added to it. */
static void put_bytes(struct file *f, const void *data, size_t size)
{
	buffer_append(&f->bytes, data, size);
	if (f->record && f->bytes.len >= f->record + 8)
		set(f, f->record + 4, f->bytes.len - f->record, 4);
}

static void put_all(struct file *f, size_t size, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		put_bytes(f, &values[i], size);
		set(f, f->bytes.len - size, values[i], size);
	}
}

#define put(f, size, ...) \
	put_all(f, size, (uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

static void begin_file(struct file *f, uint32_t padding, uint64_t flags)
{
	f->dump = (struct jitdump){ { PID, .latest = INT64_MAX, .is_monotonic = true },
				    .map.all_memory = &f->memory };
	put(f, 4, 0x4a695444, 1, 40, EM_X86_64, padding, PID);
	put(f, 8, 0, flags);
}

static void begin_record(struct file *f, uint32_t kind, uint64_t time)
{
	f->record = f->bytes.len;
	put(f, 4, kind, 0);
	put(f, 8, time);
}

static void load(struct file *f, uint64_t time, uint64_t start, const char *name)
{
	begin_record(f, 0, time);
	put(f, 4, PID, PID);
	put(f, 8, start, start, 16, time);
	put_bytes(f, name, strlen(name) + 1);
	put(f, 8, 0, 0);
}

/* The parser gets one more byte at a time. */
static const struct jit_code *code_at(struct file *f, uint64_t address, int64_t first, int64_t last,
				      bool *ambiguous_ret)
{
	for (size_t end = f->parsed; end <= f->bytes.len; end++)
		f->parsed += jitdump_add(&f->dump,
					 cursor_over(f->bytes.items + f->parsed, end - f->parsed));
	return jitdump_find(&f->dump, address, first, last, ambiguous_ret);
}

static const char *name_between(struct file *f, uint64_t address, int64_t first, int64_t last)
{
	bool ambiguous;
	const struct jit_code *code = code_at(f, address, first, last, &ambiguous);

	return code ? code->symbol.name : ambiguous ? "ambiguous" : "none";
}

#define assert_name(f, address, time, name) \
	assert_string_equal(name_between(f, address, time, time), name)

static void loads_and_moves_hold_for_their_time_in_either_byte_order(void **state _unused_)
{
	for (int order = 0; order < 2; order++) {
		_cleanup_(file_deinit) struct file f = { .big_endian = order };

		begin_file(&f, 0, 0);
		load(&f, 10, 0x1000, "a");
		begin_record(&f, 99, 15);
		load(&f, 20, 0x1008, "b");
		begin_record(&f, 1, 30);
		put(&f, 4, PID, PID);
		put(&f, 8, 0x2000, 0x1008, 0x2000, 16, 20);
		assert_name(&f, 0x1008, 9, "none");
		assert_name(&f, 0x1008, 19, "a");
		assert_name(&f, 0x1008, 20, "b");
		assert_name(&f, 0x1008, 30, "none");
		assert_name(&f, 0x200f, 29, "none");
		assert_name(&f, 0x200f, 30, "b");
		assert_name(&f, 0x2010, 30, "none");
		assert_string_equal(name_between(&f, 0x1008, 19, 20), "ambiguous");
	}
}

static void nothing_is_named_after_the_time_of_a_damaged_record(void **state _unused_)
{
	_cleanup_(file_deinit) struct file f = {};

	begin_file(&f, 0, 0);
	load(&f, 10, 0x1000, "a");
	load(&f, 20, 0x2000, "b");
	load(&f, 30, 0x1000, "c");
	set(&f, f.record + 4, 3, 4);
	assert_name(&f, 0x1000, 20, "a");
	assert_name(&f, 0x1000, 21, "ambiguous");
}

static void a_child_has_only_the_code_from_before_its_fork(void **state _unused_)
{
	_cleanup_(file_deinit) struct file f = {};

	begin_file(&f, 0, 0);
	f.dump.reader.pid = PID + 1;
	f.dump.reader.started = 15;
	load(&f, 10, 0x1000, "before");
	load(&f, 20, 0x1000, "after");
	assert_name(&f, 0x1000, 30, "before");
}

static void times_are_converted_or_else_not_used(void **state _unused_)
{
	_cleanup_(file_deinit) struct file tsc = {}, future = {};

	begin_file(&tsc, 0, 1);
	tsc.dump.reader.tsc = (struct tsc_clock){ 1000, 50, 0.5 };
	load(&tsc, 920, 0x1000, "a");
	load(&tsc, 940, 0x1000, "b");
	assert_name(&tsc, 0x1000, 19, "a");
	assert_name(&tsc, 0x1000, 20, "b");

	begin_file(&future, 0, 0);
	future.dump.reader.latest = 100;
	load(&future, 10 * NS_PER_S, 0x1000, "a");
	assert_name(&future, 0x1000, 50, "a");
	load(&future, 11 * NS_PER_S, 0x1000, "b");
	assert_name(&future, 0x1000, 50, "ambiguous");
}

/* Returns the file of the function's one line, which Node 20 writes as @len bytes of rubbish. */
static const char *file_of_garbled(struct file *f, uint64_t start, const char *function, size_t len)
{
	char rubbish[32] = "\x58\x79\x03";
	struct jit_line line = {};
	bool ambiguous;

	begin_record(f, 2, start);
	put(f, 8, start, 1, start + 64 + 4);
	put(f, 4, 12, 0);
	put_bytes(f, rubbish, len + 1);
	load(f, start, start, function);
	struct cursor lines =
		code_at(f, start, (int64_t)start, (int64_t)start, &ambiguous)->body->lines;

	if (!jit_line_next(&lines, &line))
		return "none";
	assert_int_equal(line.offset, 4);
	assert_int_equal(line.number, 12);
	return line.file;
}

static void a_garbled_file_is_the_functions_own_unless_another_could_be_inlined(
	void **state _unused_)
{
	_cleanup_(file_deinit) struct file f = {};

	begin_file(&f, V8, 0);
	assert_string_equal(file_of_garbled(&f, 0x1000, "JS:*get x /my dir/a.js:1:2", 12),
			    "/my dir/a.js");
	assert_string_equal(file_of_garbled(&f, 0x2000, "JS:^g /my dir/b.js:1:2", 12),
			    "/my dir/b.js");
	assert_string_equal(file_of_garbled(&f, 0x3000, "JS:*g /my dir/b.js:1:2", 12), "none");
	assert_string_equal(file_of_garbled(&f, 0x4000, "JS:*h /dir/c.js:1:2", 20), "none");
	assert_string_equal(file_of_garbled(&f, 0x5000, "LazyCompile:*i /node18.js:1", 10),
			    "/node18.js");
	assert_string_equal(file_of_garbled(&f, 0x6000, "Function:^j /second.js:1", 10),
			    "/second.js");
}

/* Where the return address is, as an offset from the stack pointer; or -1 if there is no rule. */
#define return_slot(code, is_caller) find_slot(cursor_over(code, sizeof(code) - 1), is_caller)

static int find_slot(struct cursor code, bool is_caller)
{
	union rule_space space;

	return jit_rule_from_code(&arch_x86_64, code, is_caller, &space) ?
		       space.rule.moves[0].offset :
		       -1;
}

static void code_shows_where_the_frame_pointer_is_the_callers(void **state _unused_)
{
	/* push %rbp; mov %rsp,%rbp */
	assert_int_equal(return_slot("\x55\x48\x89\xe5\x90", false), 0);
	assert_int_equal(return_slot("\x48\x89\xe5\x90", false), 8);
	/* mov %rbp,16(%rsp); mov %rsp,%rbp; add $16,%rbp */
	assert_int_equal(return_slot("\x48\x89\x6c\x24\x10\x48\x89\xe5\x48\x83\xc5\x10", false),
			 24);
	/* add $16,%rsp; pop %rbp; ja; ret */
	assert_int_equal(return_slot("\x48\x83\xc4\x10\x5d\x77\x10\xc3", false), 24);
	assert_int_equal(return_slot("\x48\x83\xc4\x10\x5d\x77\x10\xc3", true), -1);
	/* add $8,%rsp; ret */
	assert_int_equal(return_slot("\x48\x83\xc4\x08\xc3", true), 8);
	/* leave; ret */
	assert_int_equal(return_slot("\xc9\xc3", false), -1);
	/* call; ret */
	assert_int_equal(return_slot("\xff\xd1\xc3", false), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loads_and_moves_hold_for_their_time_in_either_byte_order),
		cmocka_unit_test(nothing_is_named_after_the_time_of_a_damaged_record),
		cmocka_unit_test(a_child_has_only_the_code_from_before_its_fork),
		cmocka_unit_test(times_are_converted_or_else_not_used),
		cmocka_unit_test(
			a_garbled_file_is_the_functions_own_unless_another_could_be_inlined),
		cmocka_unit_test(code_shows_where_the_frame_pointer_is_the_callers),
	};

	return cmocka_run_group_tests_name("jitdump", tests, NULL, NULL);
}
