/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One recording from start to end: what `ovprof record` and ovprofd both do. */
#ifndef OVPROF_DAEMON_RECORDER_H
#define OVPROF_DAEMON_RECORDER_H

#include "daemon/events/event.h"
#include "daemon/pipeline/pipeline.h"
#include "daemon/sources/source.h"

struct record_options {
	const char *output, *source;
	word_list events;
	uint64_t frequency, period;
	bool stacks;
	const char *call_graph;
	uint64_t stack_size, buffer_size;
	bool quiet, read_guest_memory;
	struct xen_options xen;
	struct board_options board;
	struct store_writer *store; /* if set, one from store_writer_keep() to add a run to */
	bool outlasts_store;	    /* if writing fails, go on and count the samples */

	struct scope_options scope;
	struct symbol_options symbols;
};

extern const struct option_spec record_option_specs[];

/* The tables that fill a struct record_options, for a struct command_line. */
#define RECORD_OPTION_GROUPS(options)                                                \
	{ scope_option_specs, &(options)->scope }, { record_option_specs, options }, \
		{ board_option_specs, &(options)->board },                           \
	{                                                                            \
		symbol_option_specs, &(options)->symbols                             \
	}

struct record_status {
	struct pipeline_stats stats;
	int64_t elapsed;
	uint64_t size;
	const char *output, *source;
	struct notes notes;
	int exit_status;    /* at the end: the command's */
	bool command_ended; /* by itself */
};

/* Called as sampling starts, and a few times a second from then on. */
typedef void record_progress_fn(struct record_status *status, const struct record_options *options);

/* @command is an argument vector, which may be empty. The caller frees the notes in @status. */
struct error *record(const struct record_options *options, const char *const *command,
		     record_progress_fn *progress, struct record_status *status);

/* Creates a recording that belongs to the user who ran sudo, if anyone did. */
struct error *create_recording(const char *path, struct store_writer **ret);
void begin_run_of_events(struct store_writer *store, const struct run_info *run,
			 const event_list *events);
/*
 * A run that starts now. @arch is that of a bare-metal target, or NULL for this machine. The
 * strings last until the next call.
 */
struct run_info live_run_info(const char *source, const char *scope, const char *arch,
			      int64_t wall_offset);

/* Adds a last note: what was written, and what to do next. */
void note_summary(struct record_status *status);

#endif
