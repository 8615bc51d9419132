/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The parsers of foreign bytes, each as a function for a fuzzer to call. They run in a scratch
 * directory. An error is a fine result; a crash, a leak, a hang or a broken promise is not.
 */
#ifndef OVPROF_TESTS_FUZZ_TARGETS_H
#define OVPROF_TESTS_FUZZ_TARGETS_H

#include "base/error.h"
#include "daemon/stream/record.h"

/* Each returns NULL if it accepted its input, so that a seed can be seen to go all the way. */
typedef struct error *fuzz_fn(struct cursor input);

fuzz_fn fuzz_regions, fuzz_embedded_elf, fuzz_code, fuzz_symbol, fuzz_push;
fuzz_fn fuzz_perf_data, fuzz_import, fuzz_perf_ring, fuzz_exit_format, fuzz_module_ring,
	fuzz_firmware, fuzz_gdb, fuzz_kernel, fuzz_guest_memory, fuzz_guest, fuzz_elf, fuzz_jit_map,
	fuzz_jitdump, fuzz_python, fuzz_chunk, fuzz_fleet, fuzz_events, fuzz_board_events,
	fuzz_arguments, fuzz_specs, fuzz_config, fuzz_hotspot;

/* Enters the scratch directory, which goes at exit. NULL if there is no such target. */
fuzz_fn *fuzz_begin(const char *name);

/* Returns @path. */
const char *fuzz_write(const char *path, struct cursor contents);
/* The input as a string, which the caller frees. */
char *fuzz_text(struct cursor input);
/* Reads every byte that its records point to. */
extern struct sink fuzz_sink;

/*
 * A server on loopback, whose port it returns. Each connection gets the next of @answers, which
 * starts with its length, or all of them as they are if it is not @http.
 */
unsigned int fuzz_serve(struct cursor answers, bool http);
/* Waits until it has no more use for those. */
void fuzz_end_serving(void);

#define promise(condition)                                         \
	do {                                                       \
		if (!(condition)) {                                \
			fputs("broken: " #condition "\n", stderr); \
			abort();                                   \
		}                                                  \
	} while (0)

#endif
