/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What unwinding needs to know of an instruction set. Registers have their DWARF numbers, except
 * that a firmware core's link register and pc follow its general registers with no gap.
 */
#ifndef OVPROF_SYMBOLS_ARCH_H
#define OVPROF_SYMBOLS_ARCH_H

#include "base/util.h"

#define MAX_REGISTERS 34

/* What is particular to a core that runs firmware. */
struct firmware_core {
	bool big_endian;
	bool is_cortex_m; /* it runs Thumb code, and stacks registers on an exception */
	/* DWARF's number for the link register, and the one that some compilers use instead. */
	uint8_t link_column, other_link_column;
	/* Which words of a GDB server's list of registers they are. The others come first, in
	 * order. */
	uint8_t gdb_link, gdb_pc;
	/* The four bytes before a return address match one of these. A mask of 0 ends the list. */
	struct call_pattern {
		uint32_t mask, value;
	} calls[4];
};

struct arch {
	int machine; /* EM_ */
	uint8_t word_size, nr_registers;
	uint8_t pc, sp, fp;
	uint8_t return_register; /* the link register, or `pc` if a call pushes its return address
				  */
	uint64_t preserved;	 /* across a call, as a mask */
	const uint8_t *perf_registers;	      /* perf_event's number for each register */
	const struct firmware_core *firmware; /* or NULL, on Linux */
};

extern const struct arch arch_x86_64, arch_i386, arch_arm64;
/* Its registers are r0 to r31, lr and pc. */
extern const struct arch arch_powerpc;
/* Its registers are r0 to r12, sp, lr and pc. */
extern const struct arch arch_cortex_m;

/*
 * The bits of a return address that are not a pointer-authentication signature, in a process whose
 * code and stack reach up to @highest_address.
 */
uint64_t arch_code_mask(const struct arch *arch, uint64_t highest_address);

/* By the name that uname gives it. NULL if ovprof cannot unwind there. */
const struct arch *arch_named(const char *name);
/* The architecture of a 32-bit or 64-bit process on a @host machine, or NULL. */
const struct arch *arch_of_process(const struct arch *host, bool is_64_bit);

#endif
