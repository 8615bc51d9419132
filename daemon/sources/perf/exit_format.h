/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decodes the raw data of the tracepoint kvm:kvm_exit. The tracepoint's `format` file in tracefs
 * gives the positions of its fields, and the names of the exit reasons for both Intel and AMD.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_EXIT_FORMAT_H
#define OVPROF_DAEMON_SOURCES_PERF_EXIT_FORMAT_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"

struct trace_field {
	uint64_t offset, size;
};

/* A zeroed one is empty. */
struct exit_format {
	struct trace_field reason, address, isa;
	HASH_TABLE(struct {
		struct {
			uint64_t isa, reason;
		} key;
		const char *name;
	}) reasons;
	struct string_pool names;
};

struct error *exit_format_parse(const char *text, struct exit_format *ret);
void exit_format_deinit(struct exit_format *format);

/*
 * Returns the name of the exit's reason, or NULL if @raw is too short. A reason that the kernel
 * does not name gets its number. @format owns the names, and equal names are the same pointer.
 */
const char *exit_format_decode(struct exit_format *format, struct cursor raw,
			       uint64_t *address_ret);

#endif
