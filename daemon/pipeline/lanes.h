/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The pipelines of a live recording. A large machine's CPUs are divided into groups, and each group
 * has a lane: a thread with a whole pipeline of its own. Every lane gets a copy of the side band,
 * so no lane needs another's processes or caches.
 *
 * The lanes work in step. Each call here gives all of them a task and waits until they have done
 * it, so between calls the caller may change the rings and decoders. The first lane runs on the
 * caller's thread. If it is the only one, records go straight to it.
 *
 * The functions do what those of the same names in pipeline.h do.
 */
#ifndef OVPROF_DAEMON_PIPELINE_LANES_H
#define OVPROF_DAEMON_PIPELINE_LANES_H

#include "daemon/pipeline/pipeline.h"
#include "daemon/run/run_loop.h"
#include "daemon/stream/stream.h"

struct lanes;

/*
 * Makes a lane for each of @groups, or one if there are none, and becomes their reader. Even if it
 * fails, destroy *@ret.
 */
struct error *lanes_create(const struct pipeline_options *options, struct stream_groups *groups,
			   struct lanes **ret);
void lanes_destroy(struct lanes *l);
DEFINE_CLEANUP(struct lanes, lanes_destroy)

/* For every record that is not in a group's streams. */
struct sink *lanes_sink(struct lanes *l);
void lanes_prepare(struct lanes *l);
/* It also raises the priority of the sampling threads, where that is allowed. */
struct error *lanes_start(struct lanes *l, struct store_writer *store, int64_t time);
void lanes_advance(struct lanes *l, int64_t time);
void lanes_set_cpu_times(struct lanes *l, struct cpu_times times);

/* Appends a descriptor for each lane. */
void lanes_add_fds(const struct lanes *l, poll_list *fds);
/* @polled are those descriptors, after a poll. */
void lanes_take_loaded(struct lanes *l, const struct pollfd *polled);

bool lanes_are_hurried(const struct lanes *l, int64_t time);
bool lanes_failed(const struct lanes *l);
struct error *lanes_finish(struct lanes *l, int64_t time);
struct pipeline_stats lanes_stats(struct lanes *l);

#endif
