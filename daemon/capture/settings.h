/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the capture program and its loader agree on. */
#ifndef OVPROF_DAEMON_CAPTURE_SETTINGS_H
#define OVPROF_DAEMON_CAPTURE_SETTINGS_H

#include "kmod/stack_piece.h"
#include "symbols/kernel/saved_registers.h"

/* Positions of words in the kernel's struct pt_regs. */
#ifdef __x86_64__
#define PT_REGS_GO X86_SAVED_R14
#define PT_REGS_SYSTEM_CALL X86_SAVED_SYSTEM_CALL
#define PT_REGS_SP X86_SAVED_SP
#define PT_REGS_PC X86_SAVED_IP
#define PT_REGS_WORDS X86_SAVED_WORDS
#define GO_VARIABLE_OFFSET (-8)
#else
#define PT_REGS_GO 28
#define PT_REGS_SYSTEM_CALL 8
#define PT_REGS_SP 31
#define PT_REGS_PC 32
#define PT_REGS_WORDS 34 /* of those that a program is given */
#define GO_VARIABLE_OFFSET 16
#endif

/* Offsets in the running kernel's structures. See layout.h. */
struct kernel_layout {
	uint32_t task_stack;	      /* task_struct.stack */
	uint32_t stack_registers;     /* the user registers, from the start of that stack */
	uint32_t task_mm;	      /* task_struct.mm */
	uint32_t mm_start_stack;      /* mm_struct.start_stack */
	uint32_t task_thread_pointer; /* thread.fsbase, or thread.uw.tp_value */
	/* These are 0 if they were not found. */
	uint32_t task_state;	 /* task_struct.__state */
	uint32_t task_run_delay; /* task_struct.sched_info.run_delay */
};

struct capture_settings {
	struct kernel_layout layout;
	struct ovprof_stack_limits limits;
};

#define MAX_PYTHON_PROCESSES 8192 /* not counting their forks */
#define PEEK_WORDS 256

struct peeked {
	uint64_t address;
	uint64_t words[PEEK_WORDS];
};

#endif
