/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Code that comes and goes in the running kernel: modules and BPF programs. Not all of it is
 * announced, so it is found by looking, and an address counts as its own only between two looks
 * that both saw the same instance there.
 */
#ifndef OVPROF_DAEMON_MACHINE_TRANSIENT_CODE_H
#define OVPROF_DAEMON_MACHINE_TRANSIENT_CODE_H

#include "daemon/machine/address_space.h"
#include "symbols/kernel/kallsyms.h"

struct transient_code {
	int64_t first_seen, last_seen;
	uint64_t instance; /* a module's state and sysfs inode, or a program's id */
	char module[64];   /* or empty */
};

/* One look at the modules: begin, feed it every symbol of kallsyms, and end. */
struct module_scan;

/* Returns NULL if @space already has all the modules that are loaded. */
struct module_scan *module_scan_begin(const address_space *space);
void module_scan_symbol(const struct kallsym *symbol, void *scan);
void module_scan_end(struct module_scan *scan, address_space *space);

/* Adds the BPF programs that @space lacks, if we are allowed to list them. */
void bpf_scan(address_space *space);
/* Adds a function that is an image of its own. */
struct image *map_kernel_function(address_space *space, uint64_t start, uint64_t end,
				  const char *name);

/* Looks again, and returns whether it is still there. */
bool transient_code_check(struct transient_code *code);

#endif
