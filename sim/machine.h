/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The simulated board: a PowerPC core emulated by Unicorn, RAM, and the performance monitor. */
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
	bool has_vector, masked, in_handler;
	uint64_t cycles, stop_at;
	uint64_t interrupts, handler_cycles, longest_handler;
};

/*
 * Loads @firmware and resets the board. @machine must be zeroed, except for the monitor's options.
 * If @memory is not NULL, creates that file and uses it as the RAM.
 */
struct error *machine_init(struct machine *machine, const char *firmware, const char *memory);
void machine_deinit(struct machine *machine);

struct error *machine_reset(struct machine *machine);

/* Runs for at least @cycles cycles. Never returns in the middle of the interrupt handler. */
struct error *machine_run(struct machine *machine, uint64_t cycles);

/*
 * Debugger access to memory. Both functions work on RAM, and machine_peek() can also read whole
 * registers of the monitor. They return false for any other address.
 */
bool machine_peek(const struct machine *machine, uint64_t address, uint8_t *data, size_t len);
bool machine_poke(struct machine *machine, uint64_t address, const uint8_t *data, size_t len);

#endif
