/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The functions of a Linux kernel, from a vmlinux, a vmlinuz, a System.map or a copy of
 * /proc/kallsyms. The addresses are the file's own. Callers get the KASLR offset from an anchor: a
 * symbol whose run-time address they know.
 */
#ifndef OVPROF_SYMBOLS_KERNEL_SYMBOLS_H
#define OVPROF_SYMBOLS_KERNEL_SYMBOLS_H

#include "symbols/elf/finder.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/symtab.h"

/* A zeroed struct is empty. */
struct kernel_symbols {
	struct symtab symtab;
	struct build_id build_id; /* a text file has none */
	uint64_t text, stext, etext;
};

void kernel_symbols_deinit(struct kernel_symbols *kernel);
struct error *kernel_symbols_load(const char *path, struct kernel_symbols *ret);

/* Also returns the code from _stext to _etext, if the file has it and it is x86-64. */
struct error *kernel_symbols_load_with_text(const char *path, struct kernel_symbols *ret,
					    buffer *text_ret);

/* From a piece of a kernel's memory that holds its kallsyms tables. @also is as below. */
struct error *kernel_symbols_decode(struct cursor tables, uint64_t address, kallsym_fn *also,
				    void *data, struct kernel_symbols *ret);
/*
 * Reads the running kernel's symbols. If the addresses are hidden from this user, the error names
 * the sysctl responsible. Reading is slow, so a caller that also needs the modules' symbols can
 * pass @also, which is called for every symbol.
 */
struct error *kernel_symbols_of_running(kallsym_fn *also, void *data, struct kernel_symbols *ret);

/* Reads /proc/kallsyms. */
struct error *kallsyms_of_running(kallsym_fn *fn, void *data);
/* Adds a symbol of the kernel or of a module. A function is assumed to end before @limit. */
void symtab_add_kallsym(struct symtab *symtab, const struct kallsym *symbol, uint64_t limit);

/* The address of "_text" or "_stext", or 0. */
uint64_t kernel_symbols_anchor(const struct kernel_symbols *kernel, const char *anchor);
/* Fails if the file's build id is not @wanted. It passes if either id is unknown. */
struct error *kernel_symbols_check_build(const struct kernel_symbols *kernel, const char *path,
					 const char *wanted);
/* x86-64 Linux leaves this range to a hypervisor. */
#define XEN_START UINT64_C(0xffff800000000000)
#define XEN_END UINT64_C(0xffff880000000000)

/*
 * Searches for the kernel with the wanted build id, and loads it. Returns its path, which the
 * caller frees, or NULL.
 */
char *kernel_symbols_find(const struct finder *finder, const struct wanted_image *wanted,
			  struct kernel_symbols *ret);

#endif
