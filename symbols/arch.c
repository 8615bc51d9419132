// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/arch.h"

#include <elf.h>

#define ARM64_TAG (0xffULL << 56)

static const uint8_t in_order[MAX_REGISTERS] = { 0,  1,	 2,  3,	 4,  5,	 6,  7,	 8,  9,	 10, 11,
						 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
						 24, 25, 26, 27, 28, 29, 30, 31, 32, 33 };

const struct arch arch_x86_64 = {
	.machine = EM_X86_64,
	.word_size = 8,
	.nr_registers = 17,
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.return_register = 16,
	.preserved = BIT(3) | BIT(6) | BIT(12) | BIT(13) | BIT(14) | BIT(15),
	/* ax dx cx bx si di bp sp r8-r15 ip */
	.perf_registers =
		(const uint8_t[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
};

const struct arch arch_i386 = {
	.machine = EM_386,
	.word_size = 4,
	.nr_registers = 9,
	.pc = 8,
	.sp = 4,
	.fp = 5,
	.return_register = 8,
	.preserved = BIT(3) | BIT(5) | BIT(6) | BIT(7),
	/* ax cx dx bx sp bp si di ip */
	.perf_registers = (const uint8_t[]){ 0, 2, 3, 1, 7, 6, 4, 5, 8 },
};

const struct arch arch_arm64 = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.nr_registers = 33,
	.pc = 32,
	.sp = 31,
	.fp = 29,
	.return_register = 30,
	.preserved = BIT(30) - BIT(19),
	.perf_registers = in_order,
};

const struct arch arch_powerpc = {
	.machine = EM_PPC,
	.word_size = 4,
	.nr_registers = 34,
	.pc = 33,
	.sp = 1,
	.fp = 31,
	.return_register = 32,
	.preserved = BIT(32) - BIT(14),
	.perf_registers = in_order,
	.firmware =
		&(const struct firmware_core){
			.big_endian = true,
			.link_column = 65,
			.other_link_column = 108,
			.gdb_link = 99,
			.gdb_pc = 96,
			/* bl and bcl; bclrl; bcctrl */
			.calls = { { 0xf4000001, 0x40000001 },
				   { 0xfc0007ff, 0x4c000021 },
				   { 0xfc0007ff, 0x4c000421 } },
		},
};

const struct arch arch_cortex_m = {
	.machine = EM_ARM,
	.word_size = 4,
	.nr_registers = 16,
	.pc = 15,
	.sp = 13,
	.fp = 7,
	.return_register = 14,
	.preserved = BIT(12) - BIT(4),
	.perf_registers = in_order,
	.firmware =
		&(const struct firmware_core){
			.is_cortex_m = true,
			.link_column = 14,
			.other_link_column = 14,
			.gdb_link = 14,
			.gdb_pc = 15,
			/* bl; blx */
			.calls = { { 0xd000f800, 0xd000f000 }, { 0xff870000, 0x47800000 } },
		},
};

/*
 * A signature takes the bits above the kernel's address size, which no recording states. But the
 * smallest size that holds the process is no larger than the kernel's, so it leaves out the whole
 * signature, and it keeps every address that the process has.
 */
uint64_t arch_code_mask(const struct arch *arch, uint64_t highest_address)
{
	static const uint8_t arm64_address_bits[] = { 36, 39, 42, 47, 48 };

	if (arch != &arch_arm64)
		return UINT64_MAX >> (64 - 8 * arch->word_size);
	array_for_each(bits, arm64_address_bits) {
		if ((highest_address & ~ARM64_TAG) < BIT(*bits))
			return BIT(*bits) - 1;
	}
	return BIT(52) - 1;
}

const struct arch *arch_named(const char *name)
{
	if (!name)
		return NULL;
	if (streq(name, "x86_64"))
		return &arch_x86_64;
	if (streq(name, "aarch64") || streq(name, "arm64"))
		return &arch_arm64;
	return name[0] == 'i' && ends_with(name, "86") ? &arch_i386 : NULL;
}

const struct arch *arch_of_process(const struct arch *host, bool is_64_bit)
{
	if (!host || is_64_bit || host->firmware)
		return host;
	return host == &arch_arm64 ? NULL : &arch_i386;
}
