/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What was at a kernel address at a given time: the kernel itself, a module or a BPF program. */
#ifndef OVPROF_DAEMON_MACHINE_KERNEL_SPACE_H
#define OVPROF_DAEMON_MACHINE_KERNEL_SPACE_H

#include "daemon/machine/address_space.h"
#include "daemon/stream/record.h"

struct kernel_code {
	const struct origin *origin;
	const struct finder *finder;
	struct notes *notes;
	struct image *core, *elsewhere;
	uint64_t core_start, core_end;
	address_space others;
	int64_t next_scan, last_change;
	bool scan_wanted;
};

/*
 * Reads the running kernel's symbols if the source is live. Fails if --vmlinux is another kernel.
 */
struct error *kernel_code_init(struct kernel_code *code, const struct origin *origin,
			       const struct finder *finder, struct notes *notes);
void kernel_code_deinit(struct kernel_code *code);
struct error *kernel_code_apply(struct kernel_code *code, const struct kernel_code_record *record);
/* Forgets the functions that records announced, as some of those records were lost. */
void kernel_code_forget(struct kernel_code *code);
/*
 * Looks for new code, if a sample fell in none that is known. This may free the images of earlier
 * places.
 */
void kernel_code_catch_up(struct kernel_code *code);
struct place kernel_code_place(struct kernel_code *code, uint64_t address, int64_t time);

#endif
