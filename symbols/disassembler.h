/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Disassembly with Capstone. Loading that library takes longer than a whole report, so it is loaded
 * only when needed.
 */
#ifndef OVPROF_SYMBOLS_DISASSEMBLER_H
#define OVPROF_SYMBOLS_DISASSEMBLER_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"

struct instruction_set {
	int machine; /* an ELF machine, such as EM_X86_64 */
	bool wide, thumb;
};

struct instruction {
	uint64_t start, end;
	const char *text;
	uint64_t target; /* of a direct jump or call, or 0 */
};

typedef VEC(struct instruction) instruction_list;

/*
 * Disassembles all of @code, which is at @address and has the set's byte order. The strings are
 * allocated in @texts.
 */
struct error *disassemble(struct instruction_set set, struct cursor code, uint64_t address,
			  struct arena *texts, instruction_list *ret);

#endif
