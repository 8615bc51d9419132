// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit/dump_lines.h"

#include <limits.h>

#define MAX_LINES_SIZE (256 * KIB)
/* As a file's name: the same as that of the entry before. */
#define SAME_FILE "\xff"
/* V8 adds this to each address: the offset of the code in the files that perf once wrote. */
#define V8_ADDRESS_BIAS 64
/* The bytes of a pointer that are not zero. */
#define POINTER_BYTES 6

void dump_lines_deinit(struct dump_lines *state)
{
	hash_deinit(&state->garbled);
}

/*
 * V8 calls a function "JS:*NAME SCRIPT:LINE:COLUMN", or in Node 18 "KIND:*NAME SCRIPT:LINE".
 * Returns SCRIPT or NULL, for the caller to free.
 */
static char *script_of(const char *function)
{
	const char *start = strstr(function, " /")	       ?:
				    strstr(function, " file:") ?:
								 strstr(function, " node:");
	const char *end = start ? strrchr(start, ':') : NULL;

	if (end && starts_with(function, "JS:"))
		end = memrchr(start, ':', end - start);
	return end && end - start <= PATH_MAX ? xstrndup(start + 1, end - start - 1) : NULL;
}

/*
 * The V8 of Node 18 and 20 frees a script's name before writing it. What it writes has the name's
 * length, but starts with the allocator's pointer, and so has NULs within it.
 */
static bool is_garbled(struct cursor c)
{
	const char *name = cursor_string(&c);

	return strlen(name) <= POINTER_BYTES && !streq(name, SAME_FILE);
}

/*
 * Whether a garbled name as long as @script, the function's own, must be that one. Any but baseline
 * code can have inlined a function of another script, which will have been compiled before.
 */
static bool is_only_script(struct dump_lines *state, const char *script, const char *function)
{
	size_t len = strlen(script), known = state->garbled.len;
	uint64_t hash = hash_bytes(script, len, 0);
	typeof(state->garbled.items) same_length = hash_get(&state->garbled, len);

	same_length->are_several |= state->garbled.len == known && same_length->hash != hash;
	same_length->hash = hash;
	return !same_length->are_several || starts_with(strchr(function, ':'), ":^");
}

/* Returns false if the entries make no sense. */
static bool convert(struct dump_lines *state, struct cursor c, const struct symbol *function,
		    uint64_t bias, buffer *ret)
{
	_cleanup_free_ char *script = state->is_v8 ? script_of(function->name) : NULL;
	const char *last_file = "";

	ret->len = 0;
	for (uint64_t left = cursor_u64(&c); left; left--) {
		struct jit_line line = { .offset = cursor_u64(&c) - bias - function->start };

		line.number = cursor_u32(&c);
		cursor_u32(&c); /* the column */
		if (script && is_garbled(c)) {
			if (!is_only_script(state, script, function->name))
				return false;
			cursor_bytes(&c, strlen(script));
			line.file = cursor_u8(&c) ? NULL : script;
		} else {
			line.file = cursor_string(&c);
		}
		if (c.bad || !line.file || line.offset > function->size ||
		    ret->len > MAX_LINES_SIZE)
			return false;
		line.file = streq(line.file, SAME_FILE) ? last_file : line.file;
		line.number = *line.file ? line.number : 0;
		jit_line_put(ret, line, last_file);
		last_file = line.file;
	}
	/* Only padding may be left, if names were skipped by the right length. */
	return !script || cursor_left(&c) < sizeof(uint64_t);
}

void dump_lines_convert(struct dump_lines *state, struct cursor record,
			const struct symbol *function, buffer *ret)
{
	if (cursor_u64(&record) != function->start ||
	    !convert(state, record, function, state->is_v8 ? V8_ADDRESS_BIAS : 0, ret))
		ret->len = 0;
}
