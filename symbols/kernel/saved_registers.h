/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Positions of words in x86-64 Linux's struct pt_regs, where the kernel saves the registers at an
 * interrupt or a system call. BPF programs include this file too.
 */
#ifndef OVPROF_SYMBOLS_KERNEL_SAVED_REGISTERS_H
#define OVPROF_SYMBOLS_KERNEL_SAVED_REGISTERS_H

enum {
	X86_SAVED_R14 = 1,
	X86_SAVED_SYSTEM_CALL = 15,
	X86_SAVED_IP = 16,
	X86_SAVED_CS = 17,
	X86_SAVED_SP = 19,
	X86_SAVED_SS = 20,
	X86_SAVED_WORDS = 21,
};

#endif
