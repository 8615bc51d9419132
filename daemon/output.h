/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What every verb that writes a recording shares: creating the file, starting a run, and the
 * closing summary.
 */
#ifndef OVPROF_DAEMON_OUTPUT_H
#define OVPROF_DAEMON_OUTPUT_H

#include "daemon/events/event.h"
#include "daemon/pipeline/pipeline.h"

/* Creates a recording that belongs to the user who ran sudo, if anyone did. */
struct error *create_recording(const char *path, struct store_writer **ret);
void begin_run_of_events(struct store_writer *store, const struct run_info *run,
			 const event_list *events);
/*
 * A run that starts now. @arch is that of a bare-metal target, or NULL for this machine. The
 * strings are valid until the next call.
 */
struct run_info live_run_info(const char *source, const char *target, const char *arch,
			      int64_t wall_offset);

struct record_status {
	struct pipeline_stats stats;
	int64_t elapsed;
	uint64_t size;
	uint64_t runs; /* that have started */
	const char *output, *source;
	struct notes notes;
	int exit_status;    /* at the end: the command's */
	bool command_ended; /* by itself */
};

/* Adds a last note: what was written, and what to do next. */
void note_summary(struct record_status *status);

#endif
