/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the description of a code object that a walk has made. Its contents are untrusted. */
#ifndef OVPROF_DAEMON_PYTHON_CODE_H
#define OVPROF_DAEMON_PYTHON_CODE_H

#include "base/buffer.h"

/* The instructions before @end, and after those of the previous range, are of @line. */
struct line_range {
	uint32_t end;
	uint32_t line; /* or 0 */
};

typedef VEC(struct line_range) line_ranges;

struct script_code {
	char *name, *file; /* in UTF-8 */
	uint32_t first_line, last_line;
	line_ranges lines;
};

/* @description starts with a struct python_code. */
static inline uint64_t python_code_id(struct cursor description)
{
	return cursor_u64(&description);
}

/* Fills in a zeroed one. Returns false if the description is malformed. */
bool python_code_decode(struct cursor description, struct script_code *ret);
void script_code_deinit(struct script_code *code);

#endif
