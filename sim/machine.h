/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The simulated board: a PowerPC core on Unicorn, its RAM, and the monitor with its interrupt. */
#ifndef OVPROF_SIM_MACHINE_H
#define OVPROF_SIM_MACHINE_H

#include <unicorn/unicorn.h>

#include "sim/board.h"
#include "sim/monitor_model.h"
#include "symbols/elf/file.h"

struct machine {
	uc_engine *core;
	uc_context *interrupted;
	struct elf_file *firmware;
	uint8_t *ram;
	struct monitor_model monitor;
	uint32_t pc, vector;
	bool in_handler;
	uint64_t cycles, stop_at;
	uint64_t interrupts, handler_cycles, longest_handler;
};

/* @machine is zeroed but for its monitor's options. With @memory, the RAM is that file. */
struct error *machine_init(struct machine *machine, const char *firmware, const char *memory);
void machine_deinit(struct machine *machine);

struct error *machine_reset(struct machine *machine);

/* Runs for at least so many cycles, and stops outside the handler. */
struct error *machine_run(struct machine *machine, uint64_t cycles);

/* As a debugger sees it: RAM, and whole registers of the monitor for reading. */
bool machine_peek(const struct machine *machine, uint64_t address, uint8_t *data, size_t len);
bool machine_poke(struct machine *machine, uint64_t address, const uint8_t *data, size_t len);

#endif
