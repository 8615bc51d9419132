/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of `ovprof record`, and of everything else that records. */
#ifndef OVPROF_DAEMON_RECORD_OPTIONS_H
#define OVPROF_DAEMON_RECORD_OPTIONS_H

#include "daemon/sources/source.h"

struct record_options {
	const char *output;
	word_list events;
	uint64_t frequency, period;
	bool stacks, off_cpu, jit;
	const char *call_graph;
	uint64_t stack_size, buffer_size, threads;
	bool arguments, no_arguments, no_cache;
	uint64_t repeat; /* or 0 */
	bool quiet;
	struct store_writer *store; /* if set, one from store_writer_keep() to add a run to */
	bool outlasts_store;	    /* if writing fails, go on and count the samples */

	struct scope_options scope;
	struct source_options source;
	struct symbol_options symbols;
};

extern const struct option_spec record_option_specs[];

/* The tables that fill a struct record_options, for a struct command_line. */
#define RECORD_OPTION_GROUPS(options)                                                \
	{ scope_option_specs, &(options)->scope }, { record_option_specs, options }, \
		SOURCE_OPTION_GROUPS(&(options)->source),                            \
	{                                                                            \
		symbol_option_specs, &(options)->symbols                             \
	}

/* Checks @options, and fills in the part of @ret that they decide. */
struct error *record_options_to_request(const struct record_options *options,
					struct source_request *ret);

#endif
