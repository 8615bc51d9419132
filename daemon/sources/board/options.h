/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that select a bare-metal target. */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_OPTIONS_H
#define OVPROF_DAEMON_SOURCES_BOARD_OPTIONS_H

#include "base/options.h"

struct board_options {
	word_list targets; /* one for each core */
	const char *event_table;
	bool region;
	const char *source, *firmware; /* `record` parses these two in other tables */
	const word_list *events;       /* as typed */
};

extern const struct option_spec board_option_specs[], board_choice_specs[];

#define BOARD_OPTION_GROUPS(options)        \
	{ board_choice_specs, options },    \
	{                                   \
		board_option_specs, options \
	}

/*
 * For verbs whose only other source is perf. Sets *@wanted_ret to whether the options select a
 * board, and fails if they contradict each other.
 */
struct error *board_options_check(const struct board_options *options, bool *wanted_ret);

extern const struct source_option_group board_option_group;

#endif
