/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Loads a kernel or Xen file that the user has named, and checks that it is the one that ran. The
 * recorder and the reports both use these checks, so they accept and refuse the same files.
 */
#ifndef OVPROF_SYMBOLS_KERNEL_GIVEN_H
#define OVPROF_SYMBOLS_KERNEL_GIVEN_H

#include "symbols/kernel/symbols.h"

/* What is known about the kernel that ran. Any member may be zero. */
struct kernel_evidence {
	const char *build_id;
	const char *anchor; /* "_text" or "_stext" */
	uint64_t anchor_address;
	const struct symtab *functions; /* some or all of its functions */
	uint64_t bias; /* the start of a function plus this is its run-time address */
};

/*
 * If the file and the kernel both have a build id, the ids must match. Otherwise the file must have
 * a function wherever the kernel had one. If there is nothing to compare, the file is accepted with
 * a note. The caller deinitializes @ret, even after a failure.
 */
struct error *given_kernel_load(const char *path, const struct kernel_evidence *ran,
				struct notes *notes, struct kernel_symbols *ret);
/* The same for Xen, which is checked by its address range and its build id. */
struct error *given_xen_load(const char *path, const char *build_id, struct notes *notes,
			     struct kernel_symbols *ret);

#endif
