/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes a recording. Everything added since the last commit becomes visible at the next commit,
 * all at once. The store_add_ functions return no errors: the next commit returns any that
 * occurred.
 */
#ifndef OVPROF_STORE_WRITE_WRITER_H
#define OVPROF_STORE_WRITE_WRITER_H

#include <sys/types.h>

#include "store/chunk.h"

struct recording;
struct store_writer;

/* Creates the file under a temporary name, and touches nothing else. @owner may be -1. */
struct error *store_writer_create(const char *path, uid_t owner, gid_t group,
				  struct store_writer **ret);
/* Creates a recording that is never a file. Messages call it @name. */
struct error *store_writer_create_in_memory(const char *name, struct store_writer **ret);
/* Opens a copy of what such a writer has committed. */
struct error *store_read_back(struct store_writer *w, struct recording **ret);
/* A file that was never published is removed. */
void store_writer_destroy(struct store_writer *w);
DEFINE_CLEANUP(struct store_writer, store_writer_destroy)

/*
 * These two rename an earlier recording to PATH.old, and give the new file its name. Call them
 * between two commits. The first waits for the disk and changes nothing, so that the second is
 * quick.
 */
struct error *store_prepare_to_publish(struct store_writer *w);
struct error *store_publish(struct store_writer *w);

/* Past either limit, the current session's oldest segments are deleted. 0 means no limit. */
struct store_limits {
	uint64_t size;
	int64_t age;
};

/* How often the age limit has to be applied. */
int64_t store_trim_interval(const struct store_limits *limits);

/*
 * Opens the recording at @path to add runs to it, or creates it. The writer has an SQLite
 * connection only between the next two calls, so a child process can inherit it. @limits may be
 * NULL.
 */
struct error *store_writer_keep(const char *path, const struct store_limits *limits,
				struct store_writer **ret);
struct error *store_connect(struct store_writer *w);
void store_disconnect(struct store_writer *w);

/* Each of these runs as one transaction. The writer must not be connected. */
struct error *store_rename_session(struct store_writer *w, const char *from, const char *to);
struct error *store_drop_session(struct store_writer *w, const char *name);
/* Applies the limits while no run is being recorded. */
struct error *store_trim(struct store_writer *w, int64_t now);
/* After a run was killed. See store/write/stale_totals.h. */
struct error *store_update_totals(struct store_writer *w);
/* For samples that the last run could not store. */
struct error *store_add_late_loss(struct store_writer *w, const struct loss *loss);

/* Updates the totals of a recording that was killed, unless the file is in use or read-only. */
void store_recover(const char *path);

/* From here on, an event is given by its index in @events. */
void store_begin_run(struct store_writer *w, const struct run_info *run,
		     const struct event_info *events, size_t nr_events);
/* For the whole run so far. */
void store_set_cpu_times(struct store_writer *w, const struct cpu_times *times);
void store_add_note(struct store_writer *w, const char *text);
void store_add_loss(struct store_writer *w, const struct loss *loss);
void store_add_count(struct store_writer *w, const struct count *count);

/*
 * These return the id of the row, which is an existing row if one says the same. With limits, a
 * seal may drop unused rows, so ask again in each segment.
 */
uint32_t store_add_domain(struct store_writer *w, const struct domain_info *domain);
/* @domain is the guest whose code it is, or 0. */
uint32_t store_add_image(struct store_writer *w, uint32_t domain, const struct image_info *image);
uint32_t store_add_function(struct store_writer *w, uint32_t image,
			    const struct function_info *function);
/* Returns 0 if the segment has saved too much code already. */
uint32_t store_add_code(struct store_writer *w, const struct saved_code *code);
/*
 * For a function that may be renamed during the run. It has a row of its own, and another call with
 * the same @serial replaces the row's contents. If @image is 0, no row is added.
 */
uint32_t store_set_provisional(struct store_writer *w, uint64_t serial, uint32_t image,
			       const struct function_info *function);
/* The id holds until the segment is sealed. */
uint32_t store_add_process(struct store_writer *w, uint32_t domain,
			   const struct process_info *process);

/* Appends to the open segment, or opens one. Rewrites the event indexes in @samples. */
void store_add_chunk(struct store_writer *w, const struct dictionary *added,
		     struct samples *samples);
/* Whether it is time to apply the limits again, which only a seal does. */
bool store_wants_seal(const struct store_writer *w);
/* The next chunk starts a segment with an empty dictionary. The limits are applied now. */
void store_seal(struct store_writer *w);
/* For a copy of another recording's run. The second needs the first, and an open segment. */
void store_set_run_origin(struct store_writer *w, struct run_origin origin);
void store_set_segment_origin(struct store_writer *w, struct segment_origin origin);
/*
 * Keeps the last chunk's start at its original's, which decides the minute that a fleet has it in.
 */
void store_backdate_chunk(struct store_writer *w, int64_t time);

/* Marks the run as having ended cleanly. */
void store_end_run(struct store_writer *w);

/* @time becomes the run's end time so far. */
struct error *store_commit(struct store_writer *w, int64_t time);
/* How many commits have taken effect. A commit can take effect and still return an error. */
uint64_t store_commits(const struct store_writer *w);
/* Whether the path still refers to the writer's file, which may have been moved or deleted. */
bool store_is_in_place(const struct store_writer *w);
uint64_t store_size(const struct store_writer *w);

#endif
