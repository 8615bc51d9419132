/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names and unwinds the code that a process generates, from its sources of names (runtime.h).
 *
 * A name can arrive long after the samples, as runtimes buffer their files or write them at exit,
 * and samples cannot be parked for so long. So where a source may yet say more, the frame gets a
 * provisional name. That has a function of its own in the recording, which is renamed if the
 * verdict changes.
 */
#ifndef OVPROF_DAEMON_RUNTIMES_GENERATED_CODE_H
#define OVPROF_DAEMON_RUNTIMES_GENERATED_CODE_H

#include "daemon/machine/machine.h"
#include "symbols/jit/code.h"
#include "symbols/unwind_rule.h"

/* Fills in @ret for an address in anonymous code. Returns a job if it must wait for that. */
struct job *generated_place(const struct site *site, uint64_t address, struct place *ret);
/*
 * The rule for a frame there, or NULL to follow the frame pointer. It is also NULL while
 * generated_place() would wait. Its kind is RULE_MISSING if there is no frame pointer to follow.
 */
const struct unwind_rule *generated_rule(const struct site *site, const struct arch *arch,
					 uint64_t address, bool is_caller);

struct generated_name {
	const struct jit_code *code; /* or NULL; it lives as long as the image does */
	enum unnamed unnamed;
	uint64_t serial; /* unique within the machine if the name is provisional; or 0 */
};

/* For a place that generated_place() gave a symbol. */
struct generated_name generated_name_of(const struct place *place);

struct rename_sink {
	void (*push)(struct rename_sink *sink, const struct generated_name *name);
};

/*
 * Keeps reading for the processes that have provisional names, and reports the names that change.
 * Call it after each drain, and at least once a second.
 */
void generated_code_poll(struct machine *machine, int64_t time, struct rename_sink *sink);
/*
 * At the end of a run: reports the names as of a read after @time. Returns false if it has to be
 * called again once the loader's jobs have finished.
 */
bool generated_code_settle(struct machine *machine, int64_t time, struct rename_sink *sink);

#endif
