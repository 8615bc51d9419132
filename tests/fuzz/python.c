// SPDX-License-Identifier: GPL-2.0-or-later
/* The walk of Python's frames, and the decoding of the code that it finds. */
#include "tests/fuzz/targets.h"

#include "daemon/machine/scripts.h"

#define BASE 0x10000

static bool read_memory(const struct cursor *memory, void *to, uint64_t address, size_t size)
{
	if (!in_bounds(address - BASE, size, memory->size))
		return false;
	memcpy(to, memory->data + (address - BASE), size);
	return true;
}

#define python_read(memory, to, address, size, limit) \
	((size) <= (limit) && read_memory(memory, to, address, size))
#include "daemon/python/walk.h"

/* Returns the number of frames. */
static size_t find_frames(const struct python_walk *w, const struct scripts *scripts)
{
	const union script_entry *entry = w->entries, *end = entry + w->group;
	size_t count = 0;
	struct place place;

	promise(w->group <= PYTHON_MAX_ENTRIES);
	while (entry < end) {
		uint64_t left = entry++->group.nr_frames;

		promise(left <= (size_t)(end - entry));
		for (; left; left--, entry++)
			count += scripts_find(scripts, entry->frame, &place);
	}
	return count;
}

/* A byte for each offset in the layout, and then the memory, which starts with _PyRuntime. */
struct error *fuzz_python(struct cursor input)
{
	_cleanup_free_ struct python_walk *w = new0(struct python_walk);
	_cleanup_free_ struct python_description *d = new0(struct python_description);
	_cleanup_(scripts_deinit) struct scripts scripts = {};
	struct python_plan plan = { .runtime = BASE };
	uint32_t offsets[sizeof(plan.layout) / sizeof(uint32_t)];
	enum python_step step = PYTHON_GOES_ON;

	array_for_each(offset, offsets)
		*offset = cursor_u8(&input);
	memcpy(&plan.layout, offsets, sizeof(offsets));
	struct cursor memory = cursor_slice(&input, cursor_left(&input));

	python_walk_begin(&memory, w, &plan,
			  (struct python_thread_key){ plan.layout.thread.id, 7, 0 }, 0);
	for (int i = 0; i < PYTHON_MAX_STEPS && step != PYTHON_DONE; i++) {
		step = python_walk_step(&memory, w, &plan, d);
		if (step == PYTHON_DESCRIBED)
			scripts_add(&scripts,
				    cursor_native(&d->code, d->piece.size - sizeof(d->piece)), 0);
	}
	/* As a description that no walk would make. */
	scripts_add(&scripts, memory, 0);
	size_t count = python_walk_end(w) ? find_frames(w, &scripts) : 0;

	scripts_trim(&scripts, INT64_MAX);
	promise(!scripts.memory && !scripts.files.len);
	return count ? NULL : error_new("there are no frames");
}
