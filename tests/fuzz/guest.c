// SPDX-License-Identifier: GPL-2.0-or-later
/* The readers of a guest's memory, on a model of a guest that the input damages. */
#include "tests/fuzz/targets.h"

#include "tests/guest/observer.h"

#define PROGRAM 0x401000
#define LIBRARY 0x2001000

/*
 * Each change is a position, a kind and a value. Most valid pointers would never be guessed, so a
 * change can also add to a word, or copy another word.
 */
static void change_ram(struct model *m, struct cursor changes)
{
	uint64_t *words = (void *)m->ram;
	size_t count = m->used / sizeof(*words);

	while (cursor_left(&changes)) {
		uint64_t *word = &words[cursor_u16(&changes) % count];
		uint8_t kind = cursor_u8(&changes) % 3;
		uint64_t value = cursor_u64(&changes);

		*word = kind == 0 ? value : kind == 1 ? *word + value : words[value % count];
	}
}

/* Its options, and then changes to its RAM: before it is first read, before the samples and after
 * them. */
struct error *fuzz_guest(struct cursor input)
{
	static const uint64_t stacks[][7] = {
		{ LIBRARY + MODEL_BARE, PROGRAM + MODEL_CALLER, PROGRAM + MODEL_ROOT },
		{ MODEL_MODULE + MODEL_LEAF, MODEL_KERNEL + MODEL_CALLER, MODEL_KERNEL + MODEL_ROOT,
		  LIBRARY + MODEL_LEAF, PROGRAM + MODEL_ROOT },
	};
	uint8_t options = cursor_u8(&input);
	_cleanup_free_ struct model *m =
		model_create((struct model_options){ options & 1, options & 2 });
	struct guest_registers registers[ARRAY_SIZE(stacks)];

	model_fork(m, 7, "first");
	model_map(m, PROGRAM, model_add_file(m, "first", true));
	model_map(m, LIBRARY, model_add_file(m, "library", false));
	model_load_module(m, "one");
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		model_run(m, stacks[i]);
		registers[i] = m->registers;
		registers[i].sp_is_stale = options & 4;
	}
	change_ram(m, cursor_slice(&input, cursor_u8(&input)));
	_cleanup_(observer_destroyp) struct observer *observer =
		observer_create(m, &(struct finder){ .root = "" }, true);

	change_ram(m, cursor_slice(&input, cursor_u8(&input)));
	array_for_each(set, registers) {
		m->registers = *set;
		observer_sample(observer);
	}
	change_ram(m, input);
	return ends_with(observer_drain(observer),
			 "one_leaf kernel_caller kernel_root library_leaf first_root whole") ?
		       NULL :
		       error_new("the stack is not whole");
}
