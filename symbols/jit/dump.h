/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses a jitdump file, as it grows. The format is that of perf's jitdump-specification.txt. A
 * profiled process controls every byte.
 */
#ifndef OVPROF_SYMBOLS_JIT_DUMP_H
#define OVPROF_SYMBOLS_JIT_DUMP_H

#include "symbols/jit/dump_lines.h"
#include "symbols/jit/map.h"
#include "symbols/jit/tsc_clock.h"

/* The process whose code is wanted, and how its samples are dated. */
struct jitdump_reader {
	int32_t pid;	 /* in its own namespace */
	bool wrote_it;	 /* whatever pid the file has; otherwise it may have come with a fork */
	int64_t started; /* or 0 */
	int64_t latest;	 /* no record can be dated later */
	bool is_monotonic;
	struct tsc_clock tsc;
};

/* It starts zeroed, but for `reader` and the map's `all_memory`. */
struct jitdump {
	struct jitdump_reader reader;
	struct jit_map map;
	size_t needed;	     /* the size of the record that comes next, if that is known */
	int64_t newest_time; /* every record up to this time has been added */
	bool is_undated;     /* its times cannot be compared with the samples' */
	bool is_damaged;     /* nothing more can be added */

	/* From the header. */
	bool has_header, big_endian, uses_tsc;
	int machine;
	int32_t pid;

	/* These records describe the next function to be loaded. */
	buffer debug_info, unwinding_info;
	struct dump_lines lines;
	HASH_TABLE(struct {
		uint64_t key; /* the index that the writer gave it */
		const struct jit_code *code;
	}) loaded;
};

/* Whether a process that maps @path announces a jitdump. */
bool jitdump_is_path(const char *path);

void jitdump_deinit(struct jitdump *dump);
/* Adds the whole records of @bytes, which continue the file. Returns the bytes used. */
size_t jitdump_add(struct jitdump *dump, struct cursor bytes);
/*
 * The function that was at @address all the time from @first to @last, as far as the records so far
 * show. NULL if there was none, or if that is ambiguous.
 */
const struct jit_code *jitdump_find(const struct jitdump *dump, uint64_t address, int64_t first,
				    int64_t last, bool *ambiguous_ret);

#endif
