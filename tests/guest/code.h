/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The few functions that the model's kernel, its module and each of its programs have. */
#ifndef OVPROF_TESTS_GUEST_CODE_H
#define OVPROF_TESTS_GUEST_CODE_H

#include "tests/writers/elf.h"

#define MODEL_CODE_SIZE 0x40

/* Where each is interrupted or makes its call, from the start of the code. */
enum model_function {
	MODEL_LEAF = 0x04,   /* NAME_leaf, which has a frame pointer */
	MODEL_CALLER = 0x19, /* NAME_caller, likewise */
	MODEL_ROOT =
		0x25, /* NAME_root: a program's entry point, or the kernel's for system calls */
	MODEL_BARE = 0x30, /* NAME_bare, which has no frame */
};

extern const char model_code[MODEL_CODE_SIZE];
/* The last part of each function's name, in order of address. */
extern const char *const model_functions[4];

/* Appends an ORC table that is to be at @at, for the code at @start. Returns its number of entries.
 */
size_t model_put_orc(buffer *out, uint64_t at, uint64_t start);
/* The bytes of a program whose functions start with @name. Only NAME_leaf is a dynamic symbol. */
void model_program(const char *name, struct elf_writer *ret);

#endif
