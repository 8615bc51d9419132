/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A function that a program generated at run time, and the encoding of its source lines. */
#ifndef OVPROF_SYMBOLS_JIT_CODE_H
#define OVPROF_SYMBOLS_JIT_CODE_H

#include "base/buffer.h"
#include "symbols/symtab.h"

/* What a jitdump says of a function beyond its name. Any of the three may be empty. */
struct jit_body {
	int machine; /* EM_ */
	struct cursor bytes;
	struct cursor lines;	/* as from jit_line_put() */
	struct cursor eh_frame; /* it is laid out to follow the bytes, at the next multiple of 8 */
	uint64_t hash;		/* of its bytes and lines, and of where it is kept */
};

struct jit_code {
	struct symbol symbol;
	const struct jit_body *body; /* or NULL */
};

/* Whether they have the same name and bounds. */
static inline bool jit_code_agrees(const struct jit_code *a, const struct jit_code *b)
{
	return a->symbol.start == b->symbol.start && a->symbol.size == b->symbol.size &&
	       streq(a->symbol.name, b->symbol.name);
}

/* The line of the code from an offset in the function, up to the next such offset. */
struct jit_line {
	uint64_t offset;
	uint32_t number;
	const char *file;
};

/* Appends @line, which follows one in @last_file. Recordings store this form: see docs/format.md.
 */
static inline void jit_line_put(buffer *lines, struct jit_line line, const char *last_file)
{
	const char *file = streq(line.file, last_file) ? "" : line.file;

	buffer_varint(lines, line.offset);
	buffer_varint(lines, line.number);
	buffer_append(lines, file, strlen(file) + 1);
}

/* Replaces @line, which starts zeroed, with the next one. Returns false if there is none. */
static inline bool jit_line_next(struct cursor *lines, struct jit_line *line)
{
	line->offset = cursor_varint(lines);
	line->number = cursor_varint(lines);
	const char *file = cursor_string(lines);

	line->file = *file ? file : line->file;
	return !lines->bad;
}

#endif
