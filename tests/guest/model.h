/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of the memory of an x86-64 Linux guest, for the cases that a real guest does not produce
 * on request. It has page tables, kallsyms, BTF, unwind tables, a page cache, one module, and one
 * CPU with its current task. Its structures are much smaller than Linux's, and only its BTF says
 * so.
 *
 * Each program and the kernel have the same few functions; see code.h.
 */
#ifndef OVPROF_TESTS_GUEST_MODEL_H
#define OVPROF_TESTS_GUEST_MODEL_H

#include "daemon/introspect/access.h"
#include "symbols/kernel/vmcoreinfo.h"
#include "tests/guest/code.h"

#define MODEL_RAM_SIZE (256 * KIB)
#define MODEL_KERNEL UINT64_C(0xffffffff81000000)
#define MODEL_MODULE UINT64_C(0xffffffffc0000000)

struct model_options {
	bool frame_pointers; /* in place of ORC */
	bool five_levels, without_btf;
	int blind_surveys; /* every read fails in this many surveys, from the first on */
};

struct model {
	struct model_options options;
	_Alignas(uint64_t) uint8_t ram[MODEL_RAM_SIZE];
	uint64_t used, small_used; /* of the pages, and of the part for structures */
	uint64_t page_table;
	uint64_t unreadable; /* a physical address, or 0 */
	uint64_t kallsyms, kallsyms_end;
	struct guest_registers registers;

	struct model_variables *variables;
	struct model_task *task;
	struct model_mm *mm;
	uint64_t *user_stack, last_id;
};

/* The part of the RAM that holds every structure but the page tables. */
#define MODEL_SMALL_START (8 * KIB)
#define MODEL_SMALL_SIZE (56 * KIB)

struct model *model_create(struct model_options options);
struct guest_ram *model_open(struct model *m);

/* Writes its VMCOREINFO, as if its kernel were at the address @physical. */
void model_vmcoreinfo(const struct model *m, uint64_t physical, char page[VMCOREINFO_SIZE]);

/* Puts a model_program() at /opt/bin/NAME, with all its pages in the cache or all but some of its
 * symbols. */
struct model_file *model_add_file(struct model *m, const char *name, bool is_whole);

/* These change the current task. After the first two it has no mappings. */
void model_fork(struct model *m, int32_t pid, const char *name);
void model_exec(struct model *m, const char *name);
void model_set_in_exec(struct model *m, bool in_exec);
/* Makes the code of @file the only mapping in the 16 MiB around @address, or removes that if it is
 * NULL. */
void model_map(struct model *m, uint64_t address, struct model_file *file);
/* As unmapping data does. */
void model_flush(struct model *m);
void model_exit(struct model *m);

/* Replaces the module, or unloads it if @name is NULL. */
void model_load_module(struct model *m, const char *name);

/* Sets the registers and the stacks. The addresses are innermost first, and end with 0. */
void model_run(struct model *m, const uint64_t *addresses);

#endif
