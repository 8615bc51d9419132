/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A source of names for the code that one process generates, such as its perf map or its jitdump.
 * Each kind is one file. generated_code.c asks the sources, and asks again as their files grow.
 *
 * One thread uses a source at a time: a loader thread to read, and the sampling thread otherwise.
 */
#ifndef OVPROF_DAEMON_RUNTIMES_RUNTIME_H
#define OVPROF_DAEMON_RUNTIMES_RUNTIME_H

#include "daemon/machine/machine.h"
#include "daemon/runtimes/code_watch.h"
#include "symbols/jit/map.h"

/* Some samples at one address. */
struct sighting {
	uint64_t address;
	int64_t first, last;
	const struct code_copy
		*copy; /* what the process had there, or NULL if it could not be read */
};

struct verdict {
	const struct jit_code *code; /* or NULL */
	enum unnamed unnamed;	     /* if so, why; UNNAMED_JIT leaves it to the next source */
	bool is_final;		     /* nothing that is read later can change it */
	bool is_presumed; /* it holds only if no code nearby was freed after the samples */
};

struct runtime {
	/* Takes in what has been written since the last call. */
	void (*read)(struct runtime *runtime);
	/* Names the code that all of the samples were in. */
	struct verdict (*find)(const struct runtime *runtime, const struct sighting *sighting);
	void (*destroy)(struct runtime *runtime, struct loader *loader);
	uint64_t device; /* of its file, once that is known */
};

/* The maps of all sources count their memory in @all_memory. */
struct runtime *perf_map_create(const struct process_files *process, _Atomic uint64_t *all_memory);
/* @file is a jitdump that the process has mapped, by its own call unless @is_inherited. */
struct runtime *jitdump_create(const struct process_files *process, const struct origin *origin,
			       const struct image_identity *file, bool is_inherited,
			       _Atomic uint64_t *all_memory);

#endif
