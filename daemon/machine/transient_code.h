/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Code that comes and goes in the running kernel: modules and BPF programs. The kernel does not
 * announce all of it, so ovprof scans for it. A sample is named only if the same instance was
 * loaded at a check before the sample and at a check after it.
 */
#ifndef OVPROF_DAEMON_MACHINE_TRANSIENT_CODE_H
#define OVPROF_DAEMON_MACHINE_TRANSIENT_CODE_H

#include "daemon/machine/kernel_space.h"

struct transient_code {
	int64_t first_seen, last_seen;
	uint64_t instance; /* a module's state and sysfs inode, or a program's id */
	char module[64];   /* or empty */
};

/* Checks again, and returns whether it is still loaded. */
bool transient_code_check(struct transient_code *code);

/* One scan. It shares nothing, so it can run on any thread. */
struct code_scan {
	VEC(struct transient_code) known; /* what earlier scans found, which is passed over */
	VEC(struct transient_code) seen;  /* all that is loaded now */
	struct address_space found;	  /* what is new */

	const char *kernel_release;
	VEC(struct scanned_module) modules;
	struct scanned_module *current;
	VEC(struct { uint64_t address; }) bounds; /* where any module's symbol starts */
};

void code_scan_deinit(struct code_scan *scan);

/* Lists the modules. Returns whether any is new, and so needs its symbols from kallsyms. */
bool code_scan_begin(struct code_scan *scan);
/* A kallsym_fn. */
void code_scan_symbol(const struct kallsym *symbol, void *scan);
/* Completes the modules, and adds the BPF programs if we are allowed to list them. */
void code_scan_end(struct code_scan *scan);

#endif
